"""Running the chosen benchmarks, one after another."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path

from skillweave.bench import commands, export, graph, lab, planning, training
from skillweave.bench.peer import Peer, find_side, lerobot
from skillweave.bench.rows import Row
from skillweave.project import Project


def run_benchmarks(
    names: Sequence[str], lerobot_python: Path | None, lerobot_side: Path | None, data: Path
) -> tuple[list[Row], dict[str, str]]:
    """Their rows, and what they ran on. They work in a passing folder inside `data`."""
    if {"plans", "export", "training"} & set(names):
        find_side(lerobot_side)  # before minutes go into the others
    setting, rows = {"computer": _computer(), "skillweave": _versions()}, list[Row]()
    data.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory("", ".bench-", data)))
        scratch = scratch.resolve()
        project = Project.open("nut", scratch)

        @cache
        def peer() -> Peer:
            started = stack.enter_context(lerobot(lerobot_python, find_side(lerobot_side), scratch))
            setting["lerobot"] = started.describe()
            return started

        benchmarks: dict[str, Callable[[], Iterable[Row]]] = {
            "plans": lambda: [
                *planning.matched_plans(project, peer(), scratch),
                planning.shipped_plan(project),
                *planning.gpu_plan(project, scratch),
            ],
            "graph": lambda: [*graph.graph_rows(project, scratch), commands.help_row()],
            "export": lambda: [export.writing_time(peer(), scratch)],
            "training": lambda: [training.equal_success(project, peer(), scratch)],
            "commands": lambda: commands.scaling_rows(project, scratch),
            "lab": lambda: lab.lab_rows(scratch),
        }
        for name in dict.fromkeys(names):
            print(f"Measuring: {name}", file=sys.stderr)
            for row in benchmarks[name]():
                print(f"  {row.name}: {row.ours:.4g} {row.unit}. {row.notes}", file=sys.stderr)
                rows.append(row)
    return rows, setting


def _computer() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def _versions() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "onnxruntime"))
    return f"Python {platform.python_version()}, {libraries}"
