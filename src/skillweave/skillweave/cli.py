"""The command line. Commands import what they need when they run, so that help is instant."""

import json
import shlex
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave_core.errors import SkillWeaveError

if TYPE_CHECKING:
    from skillweave.project import Project
    from skillweave_core.task import Subtask

app = typer.Typer(
    help="Teach a robot long, dexterous tasks, one demonstrated sub-task at a time.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
export = typer.Typer(
    help="Write files for other tools.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(export, name="export")


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A shipped task, or a task file.")]
Data = Annotated[Path, typer.Option(envvar="SKILLWEAVE_DATA", help="Where data and reports go.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The random seed.")]
Demonstrations = Annotated[int, typer.Option(min=2, max=99_999, help="How many for each sub-task.")]
Episodes = Annotated[int, typer.Option(min=1, max=99_999, help="Rollouts, with consecutive seeds.")]
Only = Annotated[list[str] | None, typer.Option("--subtask", help="Only this one. Repeatable.")]
PresetName = Annotated[str, typer.Option("--preset", help="cpu, paper, or a preset file.")]
Steering = Annotated[Switch, typer.Option(case_sensitive=False, help="Terminal steering.")]
Bundled = Annotated[bool, typer.Option("--bundled", help="Use the policies that ship with it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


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
    backend: Annotated[str, typer.Option(help="What stands behind the robot's topics.")] = "sim",
    episodes: Annotated[int, typer.Option(min=0, max=99_999, help="0 waits for goals.")] = 1,
    seed: Seed = 0,
    steering: Steering = Switch.ON,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Execute a task on the ROS 2 graph, and write a report."""
    from skillweave.graph.description import RESULTS_FILE, Rollouts, execution_graph, new_run_folder
    from skillweave.graph.supervisor import run_to_end

    project = _open(task, data)
    folder = new_run_folder(project)
    rollouts = Rollouts(folder, episodes, steering == Switch.ON) if episodes else None
    graph = execution_graph(project, project.policies(bundled), backend.lower(), seed, rollouts)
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


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except (SkillWeaveError, OSError) as error:
        sys.exit(f"error: {error}")
