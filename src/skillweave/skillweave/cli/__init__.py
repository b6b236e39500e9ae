"""The command line. Commands import what they need when they run, so that help is instant."""

import os
import signal
import sys

from skillweave.cli import bench, data, imports, robot, runs
from skillweave.cli.tasks import app
from skillweave_core.errors import SkillWeaveError

for command in (data.collect, data.review, data.label, data.inspect, data.replay, robot.doctor):
    app.command()(command)
app.command()(runs.runs)
app.command()(runs.pack)
app.command()(bench.bench)
app.add_typer(data.export, name="export")
app.add_typer(imports.app, name="import")
app.add_typer(robot.app, name="robot")


def main() -> None:
    os.environ.setdefault("MUJOCO_GL", "off")  # spares MuJoCo's probe of GLFW; the twin uses EGL
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except (SkillWeaveError, OSError) as error:
        sys.exit(f"error: {error}")
