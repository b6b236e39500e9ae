"""The command that measures speed."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import AsJson, Data
from skillweave_core.extras import require_extras


class Benchmark(StrEnum):
    PLANS = "plans"
    GRAPH = "graph"
    EXPORT = "export"
    TRAINING = "training"
    COMMANDS = "commands"
    LAB = "lab"


QUICK = [Benchmark.PLANS, Benchmark.GRAPH]
ONLY = typer.Option(case_sensitive=False, help="Only this one. Repeatable.")
EVERYTHING = typer.Option("--all", help="Not only plans and graph. It takes much longer.")
LEROBOT = typer.Option(help="A Python that has LeRobot. Without it, LeRobot is downloaded once.")
SIDE = typer.Option(help="benchmarks/lerobot_side.py, unless SkillWeave runs from its source.")


def bench(
    only: Annotated[list[Benchmark] | None, ONLY] = None,
    everything: Annotated[bool, EVERYTHING] = False,
    lerobot: Annotated[Path | None, LEROBOT] = None,
    lerobot_side: Annotated[Path | None, SIDE] = None,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Time SkillWeave and LeRobot in turn. Run it on an idle computer."""
    require_extras("Benchmarking", "twin", "train")
    from skillweave.bench import rows
    from skillweave.bench.suite import run_benchmarks

    names = list(Benchmark) if everything else only or QUICK
    results = run_benchmarks(names, lerobot, lerobot_side, data)
    print(json.dumps(rows.as_json(*results)) if as_json else rows.as_table(*results))
