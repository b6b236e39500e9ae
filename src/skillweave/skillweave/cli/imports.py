"""The commands that bring in what other tools have made."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import Data, TaskName, group, open_project
from skillweave_collect.lerobot.units import Unit
from skillweave_core.extras import require_extras

app = group("Bring in data sets and masks from other tools.")

Objects = Annotated[list[str] | None, typer.Option("--object", help="What to mask. Repeatable.")]
Cameras = Annotated[list[str] | None, typer.Option("--camera", help="Only this one. Repeatable.")]
Hand = Annotated[list[str] | None, typer.Option(help="A joint of the hand. Repeatable.")]
Units = Annotated[
    Unit | None, typer.Option(case_sensitive=False, help="By default, from the data.")
]


class _Ranges:
    """Such as 0-39,50."""

    def __init__(self, text: str) -> None:
        parts = [re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part) for part in text.split(",")]
        if not all(parts):
            raise typer.BadParameter(
                "give numbers and ranges, as in 0-39,50", param_hint="--episodes"
            )
        self._ranges = [range(int(p[1]), int(p[2] or p[1]) + 1) for p in parts if p]

    def __contains__(self, index: object) -> bool:
        return any(index in each for each in self._ranges)


@app.command()
def lerobot(
    folder: Annotated[Path, typer.Argument(help="A data set in format 2.1 or 3.0.")],
    name: Annotated[str, typer.Option(help="The name of the new task.")],
    objects: Objects = None,
    subtask: Annotated[str | None, typer.Option(help="Make all its tasks this sub-task.")] = None,
    episodes: Annotated[str | None, typer.Option(help="Only these, as in 0-39,50.")] = None,
    cameras: Cameras = None,
    state: Annotated[str | None, typer.Option(help="The feature of the measured joints.")] = None,
    action: Annotated[str | None, typer.Option(help="That of their targets, or measured.")] = None,
    hand: Hand = None,
    arm_unit: Units = None,
    hand_unit: Units = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Write a LeRobot data set as episodes, a task file and a robot file. It resumes."""
    from skillweave_collect.lerobot.format import require_parquet

    require_parquet()
    from skillweave_collect.lerobot.importer import ImportOptions, import_lerobot

    options = ImportOptions(
        objects=objects or (),
        subtask=subtask,
        episodes=None if episodes is None else _Ranges(episodes),
        cameras=cameras or (),
        state=state,
        action=action,
        hand=hand or (),
        arm_unit=arm_unit,
        hand_unit=hand_unit,
    )
    report = import_lerobot(folder, name, data, options)
    project = shlex.join([str(report.task_file), "--data", str(report.task_file.parents[1])])
    print(
        *report.lines(),
        f"Next, click each object: skillweave review {project}",
        sep="\n",
        file=sys.stderr,
    )


@app.command()
def masks(
    task: TaskName,
    folder: Annotated[Path, typer.Argument(help="Holds SUBTASK/EPISODE/OBJECT/CAMERA/*.png.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Give episodes the masks in a folder of PNG files, one for each frame."""
    require_extras("Reading masks", "train")
    from skillweave_collect.labelling.png_masks import import_png_masks

    project = open_project(task, data)
    episodes = import_png_masks(project, folder)
    print(f"Imported the masks of {len(episodes)} episodes.", file=sys.stderr)
    print("`skillweave label` draws their contact sheet, and labels any others.", file=sys.stderr)
