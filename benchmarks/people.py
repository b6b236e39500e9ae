"""How uneven people's motion is, recorded and scripted: python benchmarks/people.py PUSHT DOOR G1

The paths are those that pusht.py, door.py and g1.py take. Each figure is of the arm's commands at
10 Hz, and relative to the take's own brisk speed, so that different robots can be compared.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from outside.door.recordings import read_recordings
from outside.pusht.recordings import open_recordings
from pyarrow import parquet
from scipy import ndimage, signal

from skillweave.project import Project
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

RATE_HZ, QUICK_HZ = 10, 2
BRISK_QUANTILE = 0.9
SLIGHT = 0.15  # of the brisk speed: slower is a pause, and a smaller rise is no peak
DOOR_RATE_HZ, DOOR_ARM, G1_ARMS = 100, slice(4), slice(14)
HEADER = (
    "| People | Takes | Spread of duration | Paused | Mean pause | Speed peaks a second "
    f"| Above {QUICK_HZ} Hz |\n" + "|---" * 7 + "|"
)


@dataclass(frozen=True)
class Takes:
    """Each take is (ticks, joints). `lengths` may tell of more takes than are at hand."""

    name: str
    commands: list[np.ndarray]
    rate_hz: float
    lengths: list[int] | None = None


def unevenness(commands: np.ndarray, rate_hz: float) -> tuple[float, list[float], float, float]:
    """The share of time paused, each pause in seconds, peaks a second, and the quick share."""
    velocity = np.diff(commands[:: round(rate_hz / RATE_HZ)], axis=0)
    speed = np.linalg.norm(velocity, axis=1)
    slight = SLIGHT * np.quantile(speed, BRISK_QUANTILE)
    first, last = np.flatnonzero(speed >= slight)[[0, -1]]
    velocity, speed = velocity[first : last + 1], speed[first : last + 1]
    pauses = np.bincount(ndimage.label(speed < slight)[0])[1:] / RATE_HZ
    peaks, _ = signal.find_peaks(np.pad(speed, 1), prominence=slight)
    hertz, power = signal.periodogram(velocity, RATE_HZ, ("tukey", 0.25), detrend=False, axis=0)
    seconds = len(speed) / RATE_HZ
    quick = power[hertz > QUICK_HZ].sum() / power.sum()
    return pauses.sum() / seconds, list(pauses), len(peaks) / seconds, quick


def row(takes: Takes) -> str:
    figures = [unevenness(commands, takes.rate_hz) for commands in takes.commands]
    paused, pauses, peaks, quick = zip(*figures, strict=True)
    lengths = takes.lengths or [len(commands) for commands in takes.commands]
    every_pause = np.concatenate(pauses)
    pause = f"{every_pause.mean():.2f} s" if every_pause.size else "none"
    return (
        f"| {takes.name} | {len(figures)} | {100 * np.std(lengths) / np.mean(lengths):.0f} % "
        f"| {100 * np.mean(paused):.0f} % | {pause} | {np.mean(peaks):.1f} "
        f"| {100 * np.mean(quick):.0f} % |"
    )


def pusht(path: Path) -> Takes:
    with open_recordings(path) as recordings:
        episodes = map(recordings.steps, range(recordings.count))
        commands = [np.array([step["commands"] for step in steps]) for steps in episodes]
    return Takes("Push-T", commands, RATE_HZ)


def door(path: Path) -> Takes:
    commands = [recording.actions[:, DOOR_ARM] for recording in read_recordings(path)]
    return Takes("Adroit door", commands, DOOR_RATE_HZ)


def g1(folder: Path) -> Takes:
    tables = map(parquet.read_table, sorted(folder.glob("data/*/*.parquet")))
    commands = [np.array(table["action"].to_pylist())[:, G1_ARMS] for table in tables]
    listed = (folder / "meta/episodes.jsonl").read_text().splitlines()
    rate_hz = json.loads((folder / "meta/info.json").read_text())["fps"]
    return Takes("Unitree G1", commands, rate_hz, [json.loads(line)["length"] for line in listed])


def scripted(task_name: str, attempts: int) -> list[Takes]:
    """The successful takes of each teleoperated sub-task, as all the recorded ones are."""
    with tempfile.TemporaryDirectory() as data:
        project = Project.open(task_name, Path(data))
    robot, found = project.robot, []
    twin = Twin(robot, scene_for(project.task))
    for subtask in (s for s in project.task.subtasks if s.modality == "teleop"):
        kept = []
        for seed in range(attempts):
            ticks = demonstrate(twin, subtask, np.random.default_rng(seed))
            commands = np.array([twin.commands[robot.arm_slice] for _ in ticks])
            if twin.scene.succeeded(subtask.name):
                kept.append(commands)
        found.append(Takes(f"`{task_name}`, `{subtask.name}`", kept, robot.rate_hz))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pusht", "door", "g1"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tasks", nargs="+", default=["nut", "nut_lab"])
    parser.add_argument("--attempts", type=int, default=50, help="of each scripted sub-task")
    arguments = parser.parse_args()
    everyone = [pusht(arguments.pusht), door(arguments.door), g1(arguments.g1)]
    for task in arguments.tasks:
        everyone += scripted(task, arguments.attempts)
    print(HEADER, *map(row, everyone), sep="\n")


if __name__ == "__main__":
    main()
