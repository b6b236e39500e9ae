"""The commands that bring the robot up, and those that ask something of a running graph."""

import os
import sys
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import (
    TASK_FOR_ROBOT,
    ArmAddress,
    BackendName,
    HandPort,
    HardwareFile,
    Namespace,
    TaskName,
    group,
)

app = group("Bring the robot up, and command it from another terminal.")


@app.command()
def up(
    task: Annotated[str | None, typer.Argument(help=TASK_FOR_ROBOT)] = None,
    backend: BackendName = "sim",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    namespace: Namespace = None,
) -> None:
    """Run the robot and its cameras, with no policies, until Ctrl-C."""
    from skillweave.console.terminal import forwarding_keys
    from skillweave.graph.backends import Backend
    from skillweave.graph.supervisor import run_to_end
    from skillweave.project import Project

    chosen = Backend(backend.lower(), hardware, arm_address, hand_port)
    graph = chosen.nodes(Project.open(chosen.task(task), DEFAULT_DATA), seed=0)
    with forwarding_keys(graph):
        run_to_end(graph, quiet=False)


@app.command()
def enable(namespace: Namespace = None) -> None:
    """Let the robot follow targets, from where it is."""
    _ask("enable")


@app.command()
def guide(namespace: Namespace = None) -> None:
    """Put the arm in teach mode, and make the hand compliant."""
    _ask("guide")


@app.command()
def stop(namespace: Namespace = None) -> None:
    """Hold still until a reset. This is not an emergency stop."""
    from skillweave_hw.stop_line import stop_robot

    # Joining the graph takes a second or so. Only a robot on another computer needs that.
    if stop_robot(timeout_s=1):
        print("The robot is stopped.")
    else:
        _ask("stop")


@app.command()
def reset(namespace: Namespace = None) -> None:
    """Clear a stop and the devices' errors. The robot stays disabled."""
    _ask("reset")


@app.command()
def release(namespace: Namespace = None) -> None:
    """Switch the fingers of a stopped robot off. They drop what they hold."""
    _ask("release")


@app.command()
def move(
    pose: Annotated[str, typer.Argument(help="home, or a pose of the hardware file.")],
    namespace: Namespace = None,
) -> None:
    """Go slowly to a named pose."""
    _ask("move", pose)


@app.command()
def speed(
    scale: Annotated[float, typer.Argument(min=0, max=1)], namespace: Namespace = None
) -> None:
    """Allow this share of the robot file's speed limits."""
    _ask("speed", str(scale))


@app.command()
def start(namespace: Namespace = None) -> None:
    """Begin the rollout that `skillweave run --backend real` is waiting to run."""
    _ask("start")


@app.command()
def fault(
    name: Annotated[str, typer.Argument(help="Such as collision; none mends it.")],
    namespace: Namespace = None,
) -> None:
    """Make the emulated devices show a fault."""
    _ask("fault", name)


def doctor(
    task: TaskName = "nut",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    namespace: Namespace = None,
) -> None:
    """Check the install and each device, without moving anything."""
    from skillweave.doctor import examine
    from skillweave.graph.backends import Backend
    from skillweave.project import Project

    settings = Backend("real", hardware, arm_address, hand_port).hardware()
    if not examine(Project.open(task, DEFAULT_DATA), settings):
        raise typer.Exit(1)


def _ask(command: str, value: str = "") -> None:
    from skillweave.graph.environment import ros_environment

    # The interfaces' libraries are found only by a process that starts with them on its path.
    arguments = [sys.executable, "-P", "-m", "skillweave.graph.remote", command, value]
    os.execve(sys.executable, arguments, os.environ | ros_environment())
