"""The command line. Commands import what they need when they run, so that help is instant."""

import signal
import sys

from skillweave.cli import robot
from skillweave.cli.tasks import app
from skillweave_core.errors import SkillWeaveError

app.add_typer(robot.app, name="robot")
app.command()(robot.doctor)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except (SkillWeaveError, OSError) as error:
        sys.exit(f"error: {error}")
