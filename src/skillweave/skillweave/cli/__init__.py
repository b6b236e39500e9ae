"""The command line. Commands import what they need when they run, so that help is instant."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from skillweave.cli import bench, data, imports, robot, running, runs, tasks
from skillweave.cli.options import group
from skillweave_core.errors import SkillWeaveError

app = group("Teach a robot long, dexterous tasks, one demonstrated sub-task at a time.")
COMMANDS: dict[str, Callable[..., None]] = {
    "demo": running.demo,
    "pipeline": tasks.pipeline,
    "collect": data.collect,
    "review": data.review,
    "inspect": data.inspect,
    "label": data.label,
    "train": tasks.train,
    "preset": tasks.show_preset,
    "runs": runs.runs,
    "eval": tasks.evaluate,
    "compare": tasks.compare,
    "run": running.run,
    "report": running.report,
    "trials": runs.trials,
    "pack": runs.pack,
    "serve": running.serve,
    "replay": data.replay,
    "doctor": robot.doctor,
    "env": running.env,
    "bench": bench.bench,
}
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(data.export, name="export")
app.add_typer(imports.app, name="import")
app.add_typer(robot.app, name="robot")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"SkillWeave {version('skillweave')}")
        raise typer.Exit


VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Print the version."
)


@app.callback()
def _options(_: Annotated[bool, VERSION] = False) -> None:
    pass


def main() -> None:
    os.environ.setdefault("MUJOCO_GL", "off")  # spares MuJoCo's probe of GLFW; the twin uses EGL
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except (SkillWeaveError, OSError) as error:
        sys.exit(f"error: {error}")
