"""The commands that list, compare, score, restore and hand on what was trained."""

import json
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import (
    AsJson,
    Bundled,
    Data,
    Policies,
    TaskName,
    named_policies,
    open_project,
)
from skillweave_core.errors import SkillWeaveError

ADOPT = typer.Option("--adopt", help="Also add the successful ones to the demonstrations.")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    LATEX = "latex"


def runs(
    task: TaskName,
    names: Annotated[list[str] | None, typer.Argument(help="Runs to compare.")] = None,
    use: Annotated[str | None, typer.Option(help="Put this run's skills back in use.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """List a task's training runs, show how some differ, or go back to one."""
    from skillweave.report.training_runs import differences, listing, summaries
    from skillweave_policy.training_runs import TrainingRuns

    folder = open_project(task, data).folder
    if use is not None:
        TrainingRuns(folder).path(use)  # a mistake makes no folder
        with folder.locked():
            TrainingRuns(folder).use(use)
    found = summaries(folder, names or ())
    if as_json:
        print(json.dumps({"runs": found}))
    elif not found:
        raise SkillWeaveError(f"{folder.root} has no training runs. Run `skillweave train`.")
    else:
        print(differences(found) if names else listing(found))


def trials(
    task: TaskName,
    name: Annotated[str, typer.Argument(help="As given to `run --trials`.")],
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
    adopt: Annotated[bool, ADOPT] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Print the table of a series of trials, with intervals and paired tests."""
    from skillweave.trials.series import Series
    from skillweave.trials.table import FORMATS, table_of

    series = Series.open(project := open_project(task, data), name)
    print(FORMATS[form](table_of(series)))
    if adopt:
        from skillweave.trials.adoption import adopt as adopt_trials

        count = len(adopt_trials(project, series))
        print(f"Added {count} episodes. Label them, and train again.", file=sys.stderr)


def pack(
    task: TaskName,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    bundled: Bundled = False,
    policies: Policies = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Put a task with its skills and its robot file into a folder that runs without the data."""
    from skillweave.packing import pack

    packed = pack(open_project(task, data), folder, named_policies(bundled, policies))
    print(f"Packed. Run it with: skillweave run {shlex.quote(str(packed))}")
