"""The commands that train and evaluate."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from skillweave import DEFAULT_DATA
from skillweave.cli.data import collect, label
from skillweave.cli.options import (
    AsJson,
    Bundled,
    Data,
    Demonstrations,
    DeviceName,
    Episodes,
    Only,
    Overrides,
    Policies,
    PresetName,
    Rule,
    Seed,
    TaskName,
    changes,
    named_policies,
    open_project,
)
from skillweave_core.extras import require_extras

STEERING_RULE = typer.Option(case_sensitive=False, help="Ours, the paper's, or none.")
SPEED = typer.Option(
    min=0.01, max=1, help="The share of the speed limits, as a robot's speed_scale."
)
CHANGED_ROOM = typer.Option("--changed-room", help="With clutter, another table and another light.")
SHAKEN = typer.Option("--shaken", help="Disturb a lab task in ways that no demonstration had.")
ALONE = typer.Option(help="Also measure each sub-task from its own resets.")
REPORT = typer.Option("--report", help="Write a page with the video of each rollout.")
START_FROM = typer.Option("--from", help="A run whose policies' weights these begin with.")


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
    require_extras("The pipeline", "twin", "train")
    from skillweave_policy.training.pretrained import require_pretrained

    # A mistake in the preset, or a lack of weights, should not wait for the long work.
    project = open_project(task, data)
    visions = [s.vision for s in project.subtasks(None) if not s.has_own_policy]
    require_pretrained(project.preset(preset, changes(overrides)), visions)
    collect(task, demonstrations=demonstrations, seed=seed, data=data)
    label(task, data=data)
    train(task, preset, overrides, seed=seed, data=data)
    evaluate(task, episodes, seed, data=data, as_json=as_json)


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


def show_preset(
    name: Annotated[str, typer.Argument(help="cpu, crops, paper, or a preset file.")] = "cpu",
    overrides: Overrides = None,
) -> None:
    """Print a preset with every key, as a file from which to start your own."""
    import yaml

    from skillweave.project import load_preset

    content = load_preset(name, changes(overrides)).model_dump(mode="json")
    print(yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100), end="")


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
    require_extras("Comparing methods", "twin", "train")
    from skillweave.evaluation.comparison import Comparison

    project = open_project(task, data)
    settings = project.preset(preset, changes(overrides))
    with project.folder.locked():
        Comparison(project, settings, range(seed, seed + episodes)).run(demonstrations, sweep)
    print(f"Tables and plots: {project.folder.comparison}", file=sys.stderr)
