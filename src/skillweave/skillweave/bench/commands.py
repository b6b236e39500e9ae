"""Each command's time on 10, 100 and 1,000 episodes."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from skillweave.bench.rows import Row
from skillweave.bench.workload import Cost, first_subtask, run, run_on, source_of
from skillweave.project import Project

SIZES, DISTINCT = (10, 100, 1000), 100
HELP_LIMIT_S, HELP_REPEATS, MEMORY_LIMIT_GB = 0.3, 9, 4.0


def help_row() -> Row:
    seconds = float(np.median([run("--help").seconds for _ in range(HELP_REPEATS)]))
    return Row.of_cost("--help", seconds, HELP_LIMIT_S, "s", f"The median of {HELP_REPEATS}.")


def scaling_rows(project: Project, scratch: Path) -> Iterator[Row]:
    originals = first_subtask(project, scratch / "originals")
    run_on(originals, "collect", f"--demonstrations={DISTINCT}")
    costs = [
        _costs(_copied(project, originals, count, scratch / f"episodes_{count}"), count)
        for count in tqdm(SIZES, "time the commands", unit="size")
    ]
    for name, largest in costs[-1].items():
        times = ", ".join(f"{each[name].seconds:.1f}" for each in costs)
        linear = costs[-2][name].seconds * SIZES[-1] / SIZES[-2]
        notes = f"{times} s for {SIZES} episodes. The baseline is ten times the middle one."
        yield Row.of_cost(f"{name}, {SIZES[-1]} episodes", largest.seconds, linear, "s", notes)
    peaks = [each["train"].gigabytes for each in costs]
    notes = f"{', '.join(f'{peak:.2f}' for peak in peaks)} GB for {SIZES} episodes."
    yield Row.of_cost("memory of training", peaks[-1], MEMORY_LIMIT_GB, "GB", notes)


def _copied(project: Project, originals: Project, count: int, data: Path) -> Project:
    copy, episodes = first_subtask(project, data), originals.episodes()
    for index in range(count):
        episode = episodes[index % len(episodes)]
        destination = copy.folder.episode(episode.parent.name, index)
        shutil.copytree(episode, destination, copy_function=os.link)
    return copy


def _costs(project: Project, count: int) -> dict[str, Cost]:
    costs = {"inspect": run("inspect", project.folder.root), "label": run_on(project, "label")}
    began = time.perf_counter()
    source_of(project, project.task.objects).load()
    costs["cache"] = Cost(time.perf_counter() - began, np.nan)
    costs["train"] = run_on(project, "train")
    costs["eval"] = run_on(project, "eval", f"--episodes={count}")
    costs["export"] = run_on(project, "export lerobot", project.folder.root / "exported")
    shutil.rmtree(project.folder.root)
    return costs
