"""The commands that make, check and hand on a task's demonstrations."""

import json
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import (
    TASK_FOR_ROBOT,
    ArmAddress,
    AsJson,
    BackendName,
    Data,
    Demonstrations,
    DeviceName,
    HandCamera,
    HandModel,
    HandPort,
    HardwareFile,
    Namespace,
    Only,
    RobotName,
    TaskName,
    TeleopFile,
    TopicMapFile,
    Wrist,
    group,
    open_project,
)
from skillweave_core.extras import require_extras

export = group("Write files for other tools.")


class Mode(StrEnum):
    SCRIPTED = "scripted"
    TELEOP = "teleop"
    KINESTHETIC = "kinesthetic"


class Segmenter(StrEnum):
    AUTO = "auto"
    TWIN = "twin"
    SAM2 = "sam2"
    SAM3 = "sam3"


MODE = typer.Option(
    case_sensitive=False,
    help="Who demonstrates. By default, scripts in the twin, and otherwise as the task file says.",
)
STRIDE = typer.Option(min=1, max=60, help="SAM sees every nth image. By default as before, or 10.")
REFRESH = typer.Option("--refresh", help="Also redo episodes whose borrowed clicks have changed.")


def collect(
    task: TaskName,
    mode: Annotated[Mode | None, MODE] = None,
    demonstrations: Demonstrations = 100,
    only: Only = None,
    backend: BackendName = "sim",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    namespace: Namespace = None,
    teleop: TeleopFile = None,
    wrist: Wrist = None,
    hand_camera: HandCamera = None,
    hand_model: HandModel = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of the scripts.")] = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Record demonstrations as rosbag2 episodes: your own, or scripted ones in the twin."""
    from skillweave.console.terminal import forwarding_keys
    from skillweave.graph.backends import Backend
    from skillweave.graph.description import Devices, collection_graph
    from skillweave.graph.supervisor import run_to_end
    from skillweave_core.errors import SkillWeaveError

    project = open_project(task, data)
    subtasks = project.subtasks(only)
    robot = Backend(backend.lower(), hardware, arm_address, hand_port)
    devices = Devices(teleop, wrist, hand_camera, hand_model)
    needs_nobody = (robot, devices) == (Backend(), Devices())
    if mode == Mode.SCRIPTED and not needs_nobody:
        raise SkillWeaveError("Scripts use the twin and no devices. Leave out --mode scripted.")
    if mode in (None, Mode.SCRIPTED) and needs_nobody:
        require_extras("The twin", "twin")
        from skillweave import demonstrations as scripted

        with project.folder.locked():
            scripted.collect(project, subtasks, demonstrations, seed)
    else:
        modality = mode.value if mode else None
        graph = collection_graph(project, robot, subtasks, modality, devices, demonstrations)
        print("Starting the graph. Ctrl-C ends the sitting.", flush=True)
        with suppress(KeyboardInterrupt), forwarding_keys(graph):
            run_to_end(graph, quiet=False)
    print(f"Episodes: {project.folder.root / 'episodes'}", file=sys.stderr)


def label(
    task: TaskName,
    segmenter: Annotated[Segmenter, typer.Option("--with", case_sensitive=False)] = Segmenter.AUTO,
    model: Annotated[str | None, typer.Option(help="SAM's folder, or its repository.")] = None,
    stride: Annotated[int | None, STRIDE] = None,
    refresh: Annotated[bool, REFRESH] = False,
    device: DeviceName = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Make object masks: with SAM 3 from words, SAM 2.1 from clicks, or the twin. It resumes."""
    from skillweave.labelling import Labeller

    project = open_project(task, data)
    with project.folder.locked():
        Labeller(project, segmenter.value, model, stride, refresh).run()
    print(f"Check the masks: {project.folder.contact_sheet}", file=sys.stderr)


def review(task: TaskName, data: Data = DEFAULT_DATA) -> None:
    """Play and exclude episodes, and click objects for SAM 2.1, in a browser."""
    from skillweave.console.address import free_port
    from skillweave.console.review import Review
    from skillweave.console.server import serve

    project = open_project(task, data)
    serve(Review(project.task, project.robot, project.folder, is_locked=False), None, free_port())


def inspect(
    path: Annotated[Path, typer.Argument(help="A bag, or a folder of episodes.")],
    task: Annotated[str | None, typer.Option(help="For its robot, and its hand-offs.")] = None,
    topic_map: TopicMapFile = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the hand-offs in this image.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report the topics, rates, gaps, skew, outliers and hand-offs of any bag or data set."""
    from skillweave_collect.inspection import describe, inspect

    own_task = task or _task_of(path)
    project = open_project(own_task or "nut", DEFAULT_DATA)
    report = inspect(path, project.robot, topic_map)
    if own_task is not None or plot is not None:
        from skillweave_policy.handoffs.check import check_handoffs

        report["handoffs"] = check_handoffs(project, report.get("episodes", []), plot)
    print(json.dumps(report) if as_json else describe(report))


def _task_of(path: Path) -> str | None:
    """That of the task's folder in which a path lies: its own task file, or a shipped task."""
    from skillweave.project import shipped
    from skillweave_core.files import TaskFolder

    path = path.resolve()
    for folder in (path, *path.parents[:4]):  # as far as from a bag's storage file
        if (task_file := TaskFolder(folder).task_file).is_file() and (folder / "episodes").is_dir():
            return str(task_file)
    return path.name if path.name in shipped("tasks") else None


def replay(
    bag: Annotated[Path, typer.Argument(help="A bag's folder, or one of its files.")],
    task: Annotated[str | None, typer.Option(help=TASK_FOR_ROBOT)] = None,
    topic: Annotated[list[str] | None, typer.Option(help="Also this one. Repeatable.")] = None,
    topic_map: TopicMapFile = None,
    move: Annotated[bool, typer.Option("--move", help="Send its commands to a robot.")] = False,
    backend: BackendName = "sim",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    namespace: Namespace = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Publish a bag's images and joint states into the graph. Nothing moves without --move."""
    from skillweave.console.terminal import forwarding_keys
    from skillweave.graph.backends import Backend
    from skillweave.graph.description import replay_graph
    from skillweave.graph.supervisor import run_to_end

    robot = Backend(backend.lower(), hardware, arm_address, hand_port)
    project = open_project(robot.task(task), data)
    graph = replay_graph(project, bag, topic_map, topic or [], robot, move)
    with forwarding_keys(graph):
        run_to_end(graph, quiet=False)


@export.command()
def mjcf(file: Path, robot: RobotName = "xarm7_leap") -> None:
    """Write the robot's MuJoCo model."""
    require_extras("A MuJoCo model", "twin")
    from skillweave.project import load_robot
    from skillweave_sim.robot_model import robot_spec

    spec = robot_spec(load_robot(robot))
    spec.compile()
    file.write_text(spec.to_xml(), encoding="utf-8")


@export.command()
def urdf(file: Path, robot: RobotName = "xarm7_leap") -> None:
    """Write the robot's links and joints as URDF, for rviz and Foxglove."""
    from skillweave.project import load_robot
    from skillweave_core.urdf import urdf_of

    file.write_text(urdf_of(load_robot(robot)), encoding="utf-8")


@export.command()
def lerobot(task: TaskName, folder: Path, only: Only = None, data: Data = DEFAULT_DATA) -> None:
    """Write the episodes as a LeRobot data set, in a new folder."""
    from skillweave_collect.lerobot.export import export_lerobot

    project = open_project(task, data)
    export_lerobot(project, project.subtasks(only), folder)
    print(f"Data set: {folder}", file=sys.stderr)
