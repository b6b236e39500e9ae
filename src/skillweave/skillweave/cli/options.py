"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skillweave import DATA_VARIABLE
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.namespace import NAMESPACE_VARIABLE, choose_namespace
from skillweave_policy.devices import Device, choose_device

if TYPE_CHECKING:
    from skillweave.project import Project


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


class Rule(StrEnum):
    ON = "on"
    PAPER = "paper"
    OFF = "off"


def _use_device(device: Device | None) -> None:
    if device is not None:
        choose_device(device)


def _use_namespace(name: str | None) -> None:
    if name is not None:
        choose_namespace(name)


TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A shipped task, or a task file.")]
Data = Annotated[Path, typer.Option(envvar=DATA_VARIABLE, help="Where data and reports go.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The random seed.")]
Demonstrations = Annotated[int, typer.Option(min=2, max=99_999, help="How many for each sub-task.")]
Episodes = Annotated[int, typer.Option(min=1, max=99_999, help="Rollouts, with consecutive seeds.")]
Only = Annotated[list[str] | None, typer.Option("--subtask", help="Only this one. Repeatable.")]
PresetName = Annotated[
    str | None,
    typer.Option("--preset", help="cpu, crops, paper or a file. By default the task's own."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the preset. Repeatable."),
]
Policies = Annotated[
    str | None,
    typer.Option(help="A training run, or a folder of skills. By default, those in use."),
]
# The callbacks of these two do all that is needed, so a command has only to declare them.
Namespace = Annotated[
    str | None,
    typer.Option(envvar=NAMESPACE_VARIABLE, callback=_use_namespace, help="The ROS namespace."),
]
DeviceName = Annotated[
    Device | None,
    typer.Option(case_sensitive=False, callback=_use_device, help="Where networks run."),
]
Steering = Annotated[Switch, typer.Option(case_sensitive=False, help="Terminal steering.")]
Bundled = Annotated[bool, typer.Option("--bundled", help="Use the policies that ship with it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
BackendName = Annotated[str, typer.Option("--backend", help="sim, emulated or real.")]
HardwareFile = Annotated[str | None, typer.Option(help="A hardware file.")]
ArmAddress = Annotated[str | None, typer.Option(help="The xArm control box's IPv4 address.")]
HandPort = Annotated[str | None, typer.Option(help="The hand's /dev/serial/by-id path.")]
TeleopFile = Annotated[str | None, typer.Option(help="A teleoperation file.")]
Wrist = Annotated[str | None, typer.Option("--input", help="keyboard, spacemouse or joy.")]
HandCamera = Annotated[str | None, typer.Option(help="The camera that sees your hand.")]
HandModel = Annotated[str | None, typer.Option(help="MediaPipe's hand model.")]
RobotName = Annotated[str, typer.Option(help="A shipped robot, or a robot file.")]
TopicMapFile = Annotated[Path | None, typer.Option(help="By default, the nearest topics.yaml.")]
TASK_FOR_ROBOT = "The task, for its robot and scene. By default nut, unless the robot is real."


def open_project(task: str, data: Path) -> "Project":
    from skillweave.project import Project

    return Project.open(task, data)


def changes(overrides: list[str] | None) -> dict[str, object]:
    from skillweave_policy.preset.files import parse_overrides

    return parse_overrides(overrides or ())


def named_policies(bundled: bool, which: str | None) -> str | None:
    if bundled and which:
        raise SkillWeaveError("Give --bundled or --policies, not both.")
    return "bundled" if bundled else which


def group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
