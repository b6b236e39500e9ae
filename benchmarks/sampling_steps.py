"""Whether the bundled policies lose success or variety by taking four DDIM steps, and not ten.

Run: .venv/bin/python benchmarks/sampling_steps.py
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

import skillweave
from skillweave_core.kinematics import Kinematics

SEEDS, CANDIDATES = range(400_000, 400_100), 16


def spread_mm(env, agent, subtask, seed):
    """Of the candidates' endpoints at the flange, at the sub-task's start."""
    agent.reset(seed, [subtask])
    frame, timing = (
        agent.see(env.reset(seed=seed, options={"subtask": subtask})[0]),
        agent.skill.timing,
    )
    seen = frame.images, frame.masks, frame.joints
    committed = np.tile(frame.commands, (timing.committed_ticks, 1))
    request = skillweave.PlanRequest(subtask, 0, *seen, committed, CANDIDATES, seed)
    targets = agent.policies[subtask].plan(request).chunks[:, timing.replan_ticks - 1]
    kinematics = Kinematics(agent.skill.robot)
    ends = [kinematics.tool_pose(target).position for target in targets]
    return 1000 * np.linalg.norm(np.std(ends, axis=0))


def report(task, folder, steps):
    shutil.copytree(task.policies(bundled=True), folder)
    for path in folder.glob("*/model.json"):
        card = json.loads(path.read_text())
        card["model"]["sampling_steps"] = steps
        path.write_text(json.dumps(card))
    result = skillweave.evaluate(task, folder, episodes=len(SEEDS), seed=SEEDS[0], alone=False)
    interval = result["intervals"]["end_to_end"]
    print(f"{steps} steps: {result['end_to_end']:.0%} of {len(SEEDS)}, {interval}")
    agent = skillweave.load_agent(task, folder)
    with closing(skillweave.make_env(task)) as env:
        for subtask in task.task.subtasks[:-1]:
            spreads = [spread_mm(env, agent, subtask.name, seed) for seed in SEEDS[:20]]
            print(f"  {subtask.name}: the candidates spread by {np.median(spreads):.1f} mm")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for steps in (4, 10):
            report(skillweave.load_task("nut", scratch), Path(scratch) / str(steps), steps)
