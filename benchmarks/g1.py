"""Learning from a real Unitree G1's demonstrations: python benchmarks/g1.py FOLDER

FOLDER is a copy of github.com/YifanTian07/G1-policy-train (MIT), a LeRobot data set in which the
robot picks up a can. Forty episodes are imported and labelled by SAM 2.1. Every fourth is left out
of training, and the figures are of those ten.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy import stats

import skillweave
from skillweave.labelling import Labeller
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_collect.lerobot.importer import ImportOptions, import_lerobot

EPISODES = set(range(44)) - {0, 3, 6, 9}  # the first forty whose videos we had
SUBTASK, OBJECT, CAMERA, STRIDE = "pick", "can", "cam_high", 30
# Model-labelled: the episode, the time in seconds, and a box in shares of the picture.
BOXES = [(20, 0, (0.28, 0.28, 0.51, 0.845)), (20, 6, (0.585, 0, 0.805, 0.46))]


def labelled_task(folder, data):
    options = ImportOptions(objects=[OBJECT], subtask=SUBTASK, episodes=EPISODES)
    report = import_lerobot(folder, "g1", data, options)
    if report.skipped:
        sys.exit("\n".join(report.lines()))
    task = skillweave.load_task(report.task_file, data)
    where = {"camera": CAMERA, "object": OBJECT}
    prompts = [
        Prompt(episode=f"{SUBTASK}/episode_{index:05d}", seconds=seconds, at=box, **where)
        for index, seconds, box in BOXES
    ]
    Prompts(prompts=prompts).save(task.folder.prompts)
    for episode in task.folder.episodes(SUBTASK, "excluded"):
        task.folder.include(episode)
    Labeller(task, "sam2", stride=STRIDE).run()
    return task


def leave_out(task, validating):
    """Exclude the test episodes from training, and return those to measure on."""
    test = [task.folder.exclude(path, "Left out for the test.") for path in task.episodes()[3::4]]
    if not validating:
        return test
    return [task.folder.exclude(path, "Left out for tuning.") for path in task.episodes()[4::5]]


def overlap(predicted, label):
    """Intersection over union, at the label's size."""
    found, true = cv2.resize(predicted, label.shape[::-1]) > 127, label > 0
    return (found & true).sum() / either if (either := (found | true).sum()) else 1.0


def forecasts(agent, seen, committed, seed):
    """Each method's next chunk of targets, (ticks, joints), from the same committed targets."""
    request = skillweave.PlanRequest(
        SUBTASK, seen.stamp, seen.images, seen.masks, seen.joints, committed, 1, seed
    )
    (chunk,) = agent.policies[SUBTASK].plan(request).chunks
    ticks = np.arange(1, len(chunk) + 1)[:, None]
    # Over all the committed ticks, which forecasts no worse than the last tick's speed does.
    speed = (committed[-1] - committed[0]) / max(1, len(committed) - 1)
    return {
        "policy": chunk,
        "holding_still": np.broadcast_to(committed[-1], chunk.shape),
        "same_speed": committed[-1] + ticks * speed,
    }


def measure(task, agent, episode, rng):
    """One episode's means. It plans as often as a rollout would, and scores one sample."""
    frames, timing = list(skillweave.read_episode(task, episode)), agent.skill.timing
    commands, scores = np.array([frame.commands for frame in frames]), {}

    def see(frame):
        return agent.see(vars(frame), frame.stamp)

    # Only these images went through SAM itself. Optical flow filled in the others.
    scores["mask_iou"] = [
        overlap(see(frame).masks[OBJECT][CAMERA], frame.masks[OBJECT][CAMERA])
        for frame in frames[::STRIDE]
    ]
    span = timing.committed_ticks + timing.chunk_ticks
    for at in range(0, len(frames) - span, timing.replan_ticks):
        committed, shown = np.split(commands[at + 1 : at + 1 + span], [timing.committed_ticks])
        seed = int(rng.integers(2**31))
        for method, chunk in forecasts(agent, see(frames[at]), committed, seed).items():
            error = np.abs(chunk - shown)
            parts = {"": error, "_arm": error[:, task.robot.arm_slice]}
            for part, values in (parts | {"_hand": error[:, task.robot.hand_slice]}).items():
                scores.setdefault(method + part, []).append(values.mean())
    means = {name: float(np.mean(values)) for name, values in scores.items()}
    rivals = ("holding_still", "same_speed")
    return means | {f"gain_over_{rival}": means[rival] - means["policy"] for rival in rivals}


def summary(values):
    """With the mean's 95 % interval over episodes, by Student's t."""
    interval = stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))
    return {"mean": np.mean(values), "interval": list(interval), "episodes": values}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, help="keep the work here, and carry on from it")
    parser.add_argument("--preset", help="by default, the one that the import writes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validate", action="store_true", help="measure on 6 of the 30, to tune")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        task = labelled_task(given.folder, given.data or Path(scratch))
        left_out = leave_out(task, given.validate)
        skillweave.train(task, given.preset, overrides={"most_left_out": 0}, seed=given.seed)
        agent, rng = skillweave.load_agent(task), np.random.default_rng(given.seed)
        rows = [measure(task, agent, episode, rng) for episode in left_out]
    figures = {name: summary([row[name] for row in rows]) for name in rows[0]}
    if given.json:
        print(json.dumps(figures))
    else:
        for name, figure in figures.items():
            low, high = figure["interval"]
            print(f"{name:24} {figure['mean']:.4f} ({low:.4f} to {high:.4f})")


if __name__ == "__main__":
    main()
