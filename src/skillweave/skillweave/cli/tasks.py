"""The commands that teach and run tasks."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.options import (
    ArmAddress,
    AsJson,
    BackendName,
    Bundled,
    Data,
    Demonstrations,
    Episodes,
    HandPort,
    HardwareFile,
    Only,
    PresetName,
    Seed,
    Steering,
    Switch,
    TaskName,
    group,
)

if TYPE_CHECKING:
    from skillweave.project import Project
    from skillweave_core.task import Subtask

app = group("Teach a robot long, dexterous tasks, one demonstrated sub-task at a time.")
export = group("Write files for other tools.")
app.add_typer(export, name="export")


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
    from skillweave_policy.training.pretrained import find_pretrained

    # A mistake in the preset, or a lack of weights, should not wait for the long work.
    _open(task, data)
    if (weights := load_preset(preset).training.pretrained) is not None:
        find_pretrained(weights)
    collect(task, demonstrations, seed=seed, data=data)
    label(task, data)
    train(task, preset, seed=seed, data=data)
    evaluate(task, episodes, seed, data=data, as_json=as_json)


@app.command()
def collect(
    task: TaskName,
    demonstrations: Demonstrations = 100,
    only: Only = None,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Record scripted demonstrations in the twin, as rosbag2 episodes."""
    from skillweave.demonstrations import collect

    project = _open(task, data)
    with project.folder.locked():
        collect(project, _chosen(project, only), demonstrations, seed)
    print(f"Episodes: {project.folder.root / 'episodes'}", file=sys.stderr)


@app.command()
def label(task: TaskName, data: Data = DEFAULT_DATA) -> None:
    """Make the episodes' object masks from the twin's segmentation."""
    from skillweave.demonstrations import label

    project = _open(task, data)
    with project.folder.locked():
        label(project)
    print(f"Masks: {project.folder.root / 'masks'}", file=sys.stderr)


@app.command()
def train(
    task: TaskName,
    preset: PresetName = "cpu",
    only: Only = None,
    seed: Seed = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Train the mask predictor and each sub-task's policy. It resumes."""
    from skillweave.project import load_preset

    project, settings = _open(task, data), load_preset(preset)
    subtasks = _chosen(project, only)

    from skillweave_policy.training.task import TaskTrainer

    with project.folder.locked():
        TaskTrainer(project.task, project.robot, project.folder, settings, seed).train(subtasks)
    print(f"Policies: {project.folder.policies}", file=sys.stderr)


@app.command(name="eval")
def evaluate(
    task: TaskName,
    episodes: Episodes = 20,
    seed: Seed = 0,
    steering: Steering = Switch.ON,
    bundled: Bundled = False,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Measure success in the twin, for each sub-task and end to end."""
    from skillweave.evaluation import describe, evaluate

    project = _open(task, data)
    result = evaluate(project, project.policies(bundled), episodes, seed, steering == Switch.ON)
    print(json.dumps(result) if as_json else describe(result))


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
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Execute a task on the ROS 2 graph, and write a report."""
    from skillweave.graph.backends import Backend
    from skillweave.graph.description import RESULTS_FILE, Rollouts, execution_graph, new_run_folder
    from skillweave.graph.supervisor import run_to_end

    project = _open(task, data)
    folder = new_run_folder(project)
    rollouts = Rollouts(folder, episodes, steering == Switch.ON) if episodes else None
    chosen = Backend(backend.lower(), hardware, arm_address, hand_port)
    graph = execution_graph(project, project.policies(bundled), chosen, seed, rollouts)
    run_to_end(graph, quiet=as_json)
    if as_json:
        print((folder / RESULTS_FILE).read_text())


@app.command()
def env() -> None:
    """Print the shell exports with which your own nodes join the graph."""
    from skillweave.graph.environment import ros_environment

    for name, value in ros_environment().items():
        print(f"export {name}={shlex.quote(value)}")


@export.command()
def mjcf(
    file: Path,
    robot: Annotated[str, typer.Option(help="A shipped robot or a file.")] = "xarm7_leap",
) -> None:
    """Write the robot's MuJoCo model."""
    from skillweave.project import find_config
    from skillweave_core.robot import Robot
    from skillweave_core.settings import load_yaml
    from skillweave_sim.robot_model import robot_spec

    spec = robot_spec(load_yaml(find_config("robots", robot), Robot))
    spec.compile()
    file.write_text(spec.to_xml(), encoding="utf-8")


def _open(task: str, data: Path) -> "Project":
    from skillweave.project import Project

    return Project.open(task, data)


def _chosen(project: "Project", names: list[str] | None) -> list["Subtask"]:
    return [project.task.subtask(name) for name in names] if names else list(project.task.subtasks)
