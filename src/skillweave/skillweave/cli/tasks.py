"""The commands that teach and run tasks."""

import json
import shlex
import sys
from contextlib import redirect_stdout, suppress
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
    DeviceName,
    Episodes,
    HandCamera,
    HandModel,
    HandPort,
    HardwareFile,
    Only,
    Overrides,
    Policies,
    PresetName,
    Rule,
    Seed,
    Steering,
    Switch,
    TaskName,
    TeleopFile,
    Wrist,
    changes,
    group,
    named_policies,
    open_project,
)

app = group("Teach a robot long, dexterous tasks, one demonstrated sub-task at a time.")
TAKEOVER = typer.Option("--takeover", help="Let an operator correct it, and record that.")
PEER = typer.Option(help="The computer that runs `serve`. This opens the sequencer to its network.")
STEERING_RULE = typer.Option(case_sensitive=False, help="Ours, the paper's, or none.")
SPEED = typer.Option(
    min=0.01, max=1, help="The share of the speed limits, as a robot's speed_scale."
)
CHANGED_ROOM = typer.Option("--changed-room", help="With clutter, another table and another light.")
SHAKEN = typer.Option("--shaken", help="Disturb a lab task in ways that no demonstration had.")
ALONE = typer.Option(help="Also measure each sub-task from its own resets.")
REPORT = typer.Option("--report", help="Write a page with the video of each rollout.")
START_FROM = typer.Option("--from", help="A run whose policies' weights these begin with.")


@app.command()
def demo(seed: Seed = 0, data: Data = DEFAULT_DATA) -> None:
    """Run the nut task in the twin with the bundled policies."""
    run("nut", bundled=True, seed=seed, data=data)


@app.command()
def pipeline(
    task: TaskName,
    demonstrations: Demonstrations = 100,
    preset: PresetName = None,
    overrides: Overrides = None,
    device: DeviceName = None,
    episodes: Episodes = 20,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Collect, label, train and evaluate in the twin. It resumes."""
    from skillweave_policy.training.pretrained import require_pretrained

    # A mistake in the preset, or a lack of weights, should not wait for the long work.
    project = open_project(task, data)
    visions = [s.vision for s in project.subtasks(None) if not s.has_own_policy]
    require_pretrained(project.preset(preset, changes(overrides)), visions)
    collect(task, demonstrations=demonstrations, seed=seed, data=data)
    label(task, data=data)
    train(task, preset, overrides, seed=seed, data=data)
    evaluate(task, episodes, seed, data=data, as_json=as_json)


@app.command()
def train(
    task: TaskName,
    preset: PresetName = None,
    overrides: Overrides = None,
    only: Only = None,
    seed: Seed = 0,
    force: Annotated[bool, typer.Option("--force", help="Also what is up to date.")] = False,
    name: Annotated[str | None, typer.Option(help="For this run. By default a number.")] = None,
    start_from: Annotated[str | None, START_FROM] = None,
    device: DeviceName = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Train each sub-task's skill: its mask predictor, policy and monitor. It resumes."""
    from skillweave.api.teaching import train

    folder = train(
        open_project(task, data),
        preset,
        overrides=changes(overrides),
        subtasks=only or (),
        seed=seed,
        force=force,
        name=name,
        start_from=start_from,
    )
    print(f"Policies: {folder}", file=sys.stderr)


@app.command(name="preset")
def show_preset(
    name: Annotated[str, typer.Argument(help="cpu, crops, paper, or a preset file.")] = "cpu",
    overrides: Overrides = None,
) -> None:
    """Print a preset with every key, as a file from which to start your own."""
    import yaml

    from skillweave.project import load_preset

    content = load_preset(name, changes(overrides)).model_dump(mode="json")
    print(yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100), end="")


@app.command(name="eval")
def evaluate(
    task: TaskName,
    episodes: Episodes = 20,
    seed: Seed = 0,
    steering: Annotated[Rule, STEERING_RULE] = Rule.ON,
    speed: Annotated[float, SPEED] = 1.0,
    bundled: Bundled = False,
    policies: Policies = None,
    changed_room: Annotated[bool, CHANGED_ROOM] = False,
    shaken: Annotated[bool, SHAKEN] = False,
    alone: Annotated[bool, ALONE] = True,
    only: Only = None,
    report: Annotated[bool, REPORT] = False,
    device: DeviceName = None,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Measure success in the twin or the task's environment, for each sub-task and end to end."""
    from skillweave.evaluation.describing import describe, replays
    from skillweave.evaluation.saved import new_evaluation_folder, save_result
    from skillweave.evaluation.success import evaluate

    project = open_project(task, data)
    folder = new_evaluation_folder(project.folder)
    skills = named_policies(bundled, policies)
    with redirect_stdout(sys.stderr):
        result = evaluate(
            project,
            skills,
            episodes=episodes,
            seed=seed,
            steering=steering.value,
            speed=speed,
            changed_room=changed_room,
            shaken=shaken,
            alone=alone,
            subtasks=only or (),
            reports=folder if report else None,
        )
    again = [task, *(["--data", str(data)] if data != DEFAULT_DATA else [])]
    if skills := skills or result["policies"]["run"]:
        again += ["--policies", skills]
    lines = [describe(result), *replays(result, again)]
    print(json.dumps(result) if as_json else "\n".join(lines), flush=True)
    print(f"Result: {save_result(folder, result)}", file=sys.stderr)


@app.command()
def compare(
    task: TaskName,
    sweep: Annotated[bool, typer.Option("--sweep", help="Also vary steering's L and K.")] = False,
    demonstrations: Demonstrations = 100,
    preset: PresetName = None,
    overrides: Overrides = None,
    device: DeviceName = None,
    episodes: Episodes = 100,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Compare vision modes and ways of chaining in the twin, from nothing. It resumes."""
    from skillweave.evaluation.comparison import Comparison

    project = open_project(task, data)
    settings = project.preset(preset, changes(overrides))
    with project.folder.locked():
        Comparison(project, settings, range(seed, seed + episodes)).run(demonstrations, sweep)
    print(f"Tables and plots: {project.folder.comparison}", file=sys.stderr)


@app.command()
def run(
    task: TaskName,
    bundled: Bundled = False,
    policies: Policies = None,
    device: DeviceName = None,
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
    skills = project.find_policies(named_policies(bundled, policies))
    graph = execution_graph(project, skills, chosen, seed, rollouts, operator, peer)
    try:
        with forwarding_keys(graph):
            run_to_end(graph, quiet=as_json)
    finally:
        if as_json and (folder / RESULTS_FILE).exists():
            print((folder / RESULTS_FILE).read_text())


@app.command()
def serve(
    task: TaskName,
    peer: Annotated[str, typer.Option(help="The IPv4 address of the robot's computer.")],
    bundled: Bundled = False,
    policies: Policies = None,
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


@app.command()
def env() -> None:
    """Print the shell exports with which your own nodes join the graph."""
    from skillweave.graph.environment import ros_environment

    for name, value in ros_environment().items():
        print(f"export {name}={shlex.quote(value)}")
