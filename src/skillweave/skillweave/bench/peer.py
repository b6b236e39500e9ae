"""LeRobot, unmodified, in a process and an environment of its own."""

import os
import pickle
import subprocess
import sys
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from skillweave_core.errors import SkillWeaveError

VERSION = "0.4.4"  # the newest for Python 3.11
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "WANDB_MODE": "disabled"}


class Peer:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def ask(self, method: str, **arguments: Any) -> Any:
        """Call a method of `lerobot_side.LeRobot`."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError) as error:
            raise SkillWeaveError(
                "LeRobot's process ended with the message above. Give --lerobot the Python of an "
                f"environment that has lerobot=={VERSION}."
            ) from error


@contextmanager
def lerobot(python: Path | None, scratch: Path) -> Iterator[Peer]:
    # -I keeps our packages, and those of a sourced ROS 2, out of its way.
    command = [str(python or _installed()), "-I", str(Path(__file__).with_name("lerobot_side.py"))]
    environment = os.environ | OFFLINE | {"HF_DATASETS_CACHE": str(scratch / "datasets")}
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe)
    try:
        yield Peer(process)
    finally:
        process.kill()
        process.wait()


def _installed() -> Path:
    folder = user_cache_path("skillweave") / f"lerobot-{VERSION}"
    python = folder / "bin" / "python"
    if not (folder / "complete").exists():
        print(f"Downloading LeRobot {VERSION} (8 GB) into {folder}, once...", file=sys.stderr)
        venv.create(folder, with_pip=True)
        install = [str(python), "-I", "-m", "pip", "install", "--quiet", f"lerobot=={VERSION}"]
        if subprocess.run(install, stdout=2).returncode:
            raise SkillWeaveError("LeRobot did not install. Install it, and give --lerobot PYTHON.")
        (folder / "complete").touch()
    return python
