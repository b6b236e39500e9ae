"""The commands that teach and run tasks."""

import json
import shlex
import sys
from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.data import collect, label
from skillweave.cli.options import (
    ArmAddress,
    AsJson,
    BackendName,
    Bundled,
    Data,
    Demonstrations,
    Episodes,
    HandCamera,
    HandModel,
    HandPort,
    HardwareFile,
    Only,
    PresetName,
    Seed,
    Steering,
    Switch,
    TaskName,
    TeleopFile,
    Wrist,
    group,
    open_project,
)
from skillweave_core.errors import SkillWeaveError

app = group("Teach a robot long, dexterous tasks, one demonstrated sub-task at a time.")
TAKEOVER = typer.Option("--takeover", help="Let an operator correct it, and record that.")
PEER = typer.Option(help="The computer that runs `serve`. This opens the sequencer to its network.")
CHANGED_ROOM = typer.Option("--changed-room", help="With clutter, another table and another light.")


@app.command()
def demo(seed: Seed = 0, data: Data = DEFAULT_DATA) -> None:
    """Run the nut task in the twin with the bundled policies."""
    run("nut", bundled=True, seed=seed, data=data)


@app.command()
def pipeline(
    task: TaskName,
    demonstrations: Demonstrations = 100,
    preset: PresetName = "cpu",
    episodes: Episodes = 20,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Collect, label, train and evaluate in the twin. It resumes."""
    from skillweave.project import load_preset
    from skillweave_policy.training.pretrained import require_pretrained

    # A mistake in the preset, or a lack of weights, should not wait for the long work.
    open_project(task, data)
    require_pretrained(load_preset(preset))
    collect(task, demonstrations=demonstrations, seed=seed, data=data)
    label(task, data=data)
    train(task, preset, seed=seed, data=data)
    evaluate(task, episodes, seed, data=data, as_json=as_json)


@app.command()
def train(
    task: TaskName,
    preset: PresetName = "cpu",
    only: Only = None,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Train the mask predictor and each sub-task's policy. It resumes."""
    from skillweave.labelling import Labeller
    from skillweave.project import load_preset

    project, settings = open_project(task, data), load_preset(preset)
    subtasks = project.subtasks(only)

    if project.task.masked_objects and (due := Labeller(project).due()):
        outdated = f"The masks of {len(due)} episodes are missing or older than their prompts."
        raise SkillWeaveError(f"{outdated} Run `skillweave label`.")

    from skillweave_policy.training import distributed
    from skillweave_policy.training.task import TaskTrainer

    with (
        distributed.joined(),
        project.folder.locked() if distributed.is_leader() else nullcontext(),
    ):
        TaskTrainer(project.task, project.robot, project.folder, settings, seed).train(subtasks)
    print(f"Policies: {project.folder.policies}", file=sys.stderr)


@app.command(name="eval")
def evaluate(
    task: TaskName,
    episodes: Episodes = 20,
    seed: Seed = 0,
    steering: Steering = Switch.ON,
    bundled: Bundled = False,
    changed_room: Annotated[bool, CHANGED_ROOM] = False,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Measure success in the twin, for each sub-task and end to end."""
    from skillweave.evaluation.success import describe, evaluate

    project = open_project(task, data)
    policies = project.policies(bundled)
    result = evaluate(project, policies, episodes, seed, steering == Switch.ON, changed_room)
    print(json.dumps(result) if as_json else describe(result))


@app.command()
def compare(
    task: TaskName,
    sweep: Annotated[bool, typer.Option("--sweep", help="Also vary steering's L and K.")] = False,
    demonstrations: Demonstrations = 100,
    preset: PresetName = "cpu",
    episodes: Episodes = 100,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Compare vision modes and ways of chaining in the twin, from nothing. It resumes."""
    from skillweave.evaluation.comparison import Comparison
    from skillweave.project import load_preset

    project, settings = open_project(task, data), load_preset(preset)
    with project.folder.locked():
        Comparison(project, settings, range(seed, seed + episodes)).run(demonstrations, sweep)
    print(f"Tables and plots: {project.folder.comparison}", file=sys.stderr)


@app.command()
def run(
    task: TaskName,
    bundled: Bundled = False,
    backend: BackendName = "sim",
    hardware: HardwareFile = None,
    arm_address: ArmAddress = None,
    hand_port: HandPort = None,
    episodes: Annotated[int, typer.Option(min=0, max=99_999, help="0 waits for goals.")] = 1,
    seed: Seed = 0,
    steering: Steering = Switch.ON,
    takeover: Annotated[bool, TAKEOVER] = False,
    teleop: TeleopFile = None,
    wrist: Wrist = None,
    hand_camera: HandCamera = None,
    hand_model: HandModel = None,
    peer: Annotated[str | None, PEER] = None,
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

    project = open_project(task, data)
    folder = new_run_folder(project)
    rollouts = Rollouts(folder, episodes, steering == Switch.ON) if episodes else None
    chosen = Backend(backend.lower(), hardware, arm_address, hand_port)
    operator = Devices(teleop, wrist, hand_camera, hand_model).for_takeover(takeover)
    policies = project.policies(bundled)
    graph = execution_graph(project, policies, chosen, seed, rollouts, operator, peer)
    with forwarding_keys(graph):
        run_to_end(graph, quiet=as_json)
    if as_json:
        print((folder / RESULTS_FILE).read_text())


@app.command()
def serve(
    task: TaskName,
    peer: Annotated[str, typer.Option(help="The IPv4 address of the robot's computer.")],
    bundled: Bundled = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Run the policy servers here, for `run --peer` on another computer."""
    from skillweave.graph.description import serving_graph
    from skillweave.graph.supervisor import run_to_end

    project = open_project(task, data)
    graph = serving_graph(project, project.policies(bundled), peer)
    print(f"Serving {project.task.name} on the network of {peer}. Ctrl-C ends it.", flush=True)
    with suppress(KeyboardInterrupt):
        run_to_end(graph, quiet=False)


@app.command()
def env() -> None:
    """Print the shell exports with which your own nodes join the graph."""
    from skillweave.graph.environment import ros_environment

    for name, value in ros_environment().items():
        print(f"export {name}={shlex.quote(value)}")
