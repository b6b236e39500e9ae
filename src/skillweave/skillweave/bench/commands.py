"""Each command's time on 10, 100 and 1,000 episodes."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from skillweave.bench.rows import Row
from skillweave.bench.workload import first_subtask, run, run_on, source_of
from skillweave.project import Project

SIZES, DISTINCT = (10, 100, 1000), 100
HELP_LIMIT_S, HELP_REPEATS, MEMORY_LIMIT_GB = 0.3, 9, 4.0


def help_row() -> Row:
    seconds = float(np.median([run("--help").seconds for _ in range(HELP_REPEATS)]))
    return Row.of_cost("--help", seconds, HELP_LIMIT_S, "s", f"The median of {HELP_REPEATS}.")


def scaling_rows(project: Project, scratch: Path) -> Iterator[Row]:
    originals = first_subtask(project, scratch / "originals")
    run_on(originals, "collect", f"--demonstrations={DISTINCT}")
    copies = [_copied(project, originals, count, scratch / f"episodes_{count}") for count in SIZES]
    costs = [_costs(copy) for copy in tqdm(copies, "time the commands", unit="size")]
    training = run_on(copies[-1], "train")
    for name, largest in costs[-1].items():
        times = ", ".join(f"{each[name]:.1f}" for each in costs)
        linear = costs[-2][name] * SIZES[-1] / SIZES[-2]
        notes = f"{times} s for {SIZES} episodes. The baseline is ten times the middle one."
        yield Row.of_cost(f"{name}, {SIZES[-1]} episodes", largest, linear, "s", notes)
    notes = f"{SIZES[-1]} episodes, which took {training.seconds:.0f} s."
    yield Row.of_cost("memory of training", training.gigabytes, MEMORY_LIMIT_GB, "GB", notes)


def _copied(project: Project, originals: Project, count: int, data: Path) -> Project:
    copy, episodes = first_subtask(project, data), originals.episodes()
    for index in range(count):
        episode = episodes[index % len(episodes)]
        destination = copy.folder.episode(episode.parent.name, index)
        shutil.copytree(episode, destination, copy_function=os.link)
    return copy


def _costs(project: Project) -> dict[str, float]:
    """Seconds."""
    costs = {"inspect": run("inspect", project.folder.root), "label": run_on(project, "label")}
    costs["eval"] = run_on(project, "eval", "--bundled", f"--episodes={len(project.episodes())}")
    costs["export"] = run_on(project, "export lerobot", project.folder.root / "exported")
    began = time.perf_counter()
    source_of(project, project.task.objects).load()
    return {name: cost.seconds for name, cost in costs.items()} | {
        "cache": time.perf_counter() - began
    }
