"""Whether the bundled policies lose success or variety by taking four DDIM steps, and not ten.

Run: .venv/bin/python benchmarks/sampling_steps.py
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from skillweave_policy.planning import PlanRequest

from skillweave.evaluation.results import interval
from skillweave.evaluation.rollout import Models
from skillweave.evaluation.success import measure
from skillweave.project import Project
from skillweave_core.kinematics import Kinematics
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

SEEDS, CANDIDATES = range(400_000, 400_100), 16


def spread_mm(models, subtask, twin, cameras, seed):
    """Of the candidates' endpoints at the flange, at the sub-task's start."""
    twin.reset_for_rollout(subtask.name, seed)
    frame, timing = models.observe(twin, cameras), models.policies[subtask.name].card.timing
    seen = frame.images, frame.masks[subtask.objects[0]], frame.joints
    committed = np.tile(frame.commands, (timing.committed_ticks, 1))
    plan = models.plan(PlanRequest(subtask.name, 0, *seen, committed, CANDIDATES, seed))
    kinematics = Kinematics(twin.robot)
    ends = [kinematics.tool_pose(chunk[timing.replan_ticks - 1]).position for chunk in plan.chunks]
    return 1000 * np.linalg.norm(np.std(ends, axis=0))


def report(project, folder, steps):
    shutil.copytree(project.policies(bundled=True), folder)
    for subtask in project.task.subtasks:
        card = json.loads((path := folder / subtask.name / "model.json").read_text())
        card["model"]["sampling_steps"] = steps
        path.write_text(json.dumps(card))
    (rollouts,) = measure(project, folder, [project.task.subtasks], SEEDS)
    successes = [rollout.succeeded for rollout in rollouts]
    print(f"{steps} steps: {sum(successes)} of {len(SEEDS)}, {interval(successes)}")
    models, twin = Models(project, folder), Twin(project.robot, scene_for(project.task))
    with closing(Cameras(twin)) as cameras:
        for subtask in project.task.subtasks[:-1]:
            spreads = [spread_mm(models, subtask, twin, cameras, seed) for seed in SEEDS[:20]]
            print(f"  {subtask.name}: the candidates spread by {np.median(spreads):.1f} mm")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for steps in (4, 10):
            report(Project.open("nut", Path(scratch)), Path(scratch) / str(steps), steps)
