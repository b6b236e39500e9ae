"""The commands that run tasks on the ROS 2 graph."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import (
    ArmAddress,
    AsJson,
    BackendName,
    Bundled,
    Data,
    DeviceName,
    HandCamera,
    HandModel,
    HandPort,
    HardwareFile,
    Namespace,
    Policies,
    Seed,
    Steering,
    Switch,
    TaskName,
    TeleopFile,
    Wrist,
    named_policies,
    open_project,
)
from skillweave_core.errors import SkillWeaveError

TAKEOVER = typer.Option("--takeover", help="Let an operator correct it, and record that.")
PEER = typer.Option(help="The computer that runs `serve`. This opens the sequencer to its network.")
CONTENDERS = typer.Option(help="A training run, or a folder of skills. In trials, repeatable.")
TRIALS = typer.Option(
    metavar="NAME", help="Lead a person through blind, scored trials. It resumes."
)
ROLLOUTS = typer.Option(min=0, max=99_999, help="1, or 20 placements in trials. 0 waits for goals.")


def demo(seed: Seed = 0, data: Data = DEFAULT_DATA) -> None:
    """Run the nut task in the twin with the bundled policies."""
    run("nut", bundled=True, seed=seed, data=data)


def run(
    task: TaskName,
    bundled: Bundled = False,
    policies: Annotated[list[str] | None, CONTENDERS] = None,
    trials: Annotated[str | None, TRIALS] = None,
    device: DeviceName = None,
    backend: BackendName = "sim",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    episodes: Annotated[int | None, ROLLOUTS] = None,
    seed: Seed = 0,
    steering: Steering = Switch.ON,
    takeover: Annotated[bool, TAKEOVER] = False,
    teleop: TeleopFile = None,
    wrist: Wrist = None,
    hand_camera: HandCamera = None,
    hand_model: HandModel = None,
    peer: Annotated[str | None, PEER] = None,
    namespace: Namespace = None,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Execute a task on the ROS 2 graph, and write a report."""
    from skillweave.console.terminal import forwarding_keys
    from skillweave.graph.backends import Backend
    from skillweave.graph.description import (
        RESULTS_FILE,
        Devices,
        Rollouts,
        execution_graph,
        new_run_folder,
    )
    from skillweave.graph.supervisor import run_to_end
    from skillweave.trials.running import run_trials

    project = open_project(task, data)
    chosen = Backend(backend.lower(), hardware, arm_address, hand_port)
    devices = Devices(teleop, wrist, hand_camera, hand_model)
    if trials is not None:
        if takeover or peer or as_json or episodes == 0 or devices != Devices(teleop):
            raise SkillWeaveError(
                "Trials take no takeover, devices, --peer, --json or --episodes 0."
            )
        contenders = ["bundled"] * bundled + (policies or [])
        run_trials(
            project, trials, contenders, episodes, chosen, seed, steering == Switch.ON, devices
        )
        return
    if len(policies or ()) > 1:
        raise SkillWeaveError("Give --policies once, or compare several with --trials NAME.")
    folder = new_run_folder(project)
    rollouts = Rollouts(folder, 1 if episodes is None else episodes, steering == Switch.ON)
    skills = project.find_policies(named_policies(bundled, policies[0] if policies else None))
    graph = execution_graph(
        project, skills, chosen, seed, rollouts, devices.for_takeover(takeover), peer
    )
    try:
        with forwarding_keys(graph):
            run_to_end(graph, quiet=as_json)
    finally:
        if as_json and (folder / RESULTS_FILE).exists():
            print((folder / RESULTS_FILE).read_text())


def report(
    task: TaskName,
    bag: Annotated[Path, typer.Argument(help="A rollout's, under runs/ or trials/.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Write the report of a recorded rollout, beside its bag."""
    from skillweave.report.recorded import report_bag

    print(f"Report: {report_bag(open_project(task, data), bag)}")


def serve(
    task: TaskName,
    peer: Annotated[str, typer.Option(help="The IPv4 address of the robot's computer.")],
    bundled: Bundled = False,
    policies: Policies = None,
    namespace: Namespace = None,
    device: DeviceName = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Run the policy servers here, for `run --peer` on another computer."""
    from skillweave.graph.description import serving_graph
    from skillweave.graph.supervisor import run_to_end

    project = open_project(task, data)
    graph = serving_graph(project, project.find_policies(named_policies(bundled, policies)), peer)
    print(f"Serving {project.task.name} on the network of {peer}. Ctrl-C ends it.", flush=True)
    with suppress(KeyboardInterrupt):
        run_to_end(graph, quiet=False)


def env() -> None:
    """Print the shell exports with which your own nodes join the graph."""
    from skillweave.graph.environment import ros_environment

    for name, value in ros_environment().items():
        print(f"export {name}={shlex.quote(value)}")
