"""LeRobot, unmodified, in a process and an environment of its own."""

import os
import pickle
import subprocess
import sys
import venv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError

VERSION = "0.7.1"
REQUIREMENT = f"lerobot[dataset,diffusion]=={VERSION}"
CHECKOUT, SIDE = (Path(__file__) / "../../../../..").resolve(), "benchmarks/lerobot_side.py"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "WANDB_MODE": "disabled"}


class Request(IntEnum):
    """What LeRobot's side can be asked. Its `main` lists the answers in this order."""

    DESCRIBE = 0
    BUILD = 1
    TIME_PLANS = 2
    OPEN_DATA = 3
    TIME_WRITING = 4
    TRAIN = 5
    RESET = 6
    ACT = 7


class Peer:
    """Stands for the class `LeRobot` of benchmarks/lerobot_side.py, which explains each method."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def describe(self) -> str:
        return str(self._ask(Request.DESCRIBE))

    def build(
        self, settings: Mapping[str, object], size: int, views: int, state: int, joints: int
    ) -> tuple[int, int]:
        parameters, operations = self._ask(Request.BUILD, settings, size, views, state, joints)
        return parameters, operations

    def time_plans(self, candidates: int, repeats: int) -> list[float]:
        return list(self._ask(Request.TIME_PLANS, candidates, repeats))

    def open_data(self, root: Path, settings: Mapping[str, object]) -> None:
        self._ask(Request.OPEN_DATA, str(root), settings)

    def time_writing(
        self, root: Path, arrays: Mapping[str, Path], episodes: int, encoder: Mapping[str, object]
    ) -> float:
        files = {key: str(path) for key, path in arrays.items()}
        return float(self._ask(Request.TIME_WRITING, str(root), files, episodes, encoder))

    def train(self, seconds: float, batch: int, weights: Path, bfloat16: bool) -> int:
        return int(self._ask(Request.TRAIN, seconds, batch, str(weights), bfloat16))

    def reset(self, seed: int) -> None:
        self._ask(Request.RESET, seed)

    def act(self, images: Mapping[str, Pixels], joints: Floats) -> Floats:
        return np.array(self._ask(Request.ACT, dict(images), joints.tolist()))

    def _ask(self, request: Request, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((request.value, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError) as error:
            raise SkillWeaveError(
                "LeRobot's process ended with the message above. Give --lerobot the Python of an "
                f"environment that has {REQUIREMENT}."
            ) from error


def find_side(given: Path | None) -> Path:
    """LeRobot's half of the benchmark, which is in the source tree and is not installed."""
    side = given or CHECKOUT / SIDE
    if not side.is_file():
        raise SkillWeaveError(
            f"The comparison with LeRobot needs the file {SIDE} of SkillWeave's source, and there "
            f"is no {side}. Get the source of this version, and add --lerobot-side SOURCE/{SIDE}."
        )
    return side.resolve()


@contextmanager
def lerobot(python: Path | None, side: Path, scratch: Path) -> Iterator[Peer]:
    # -I keeps our packages, and those of a sourced ROS 2, out of its way.
    command = [str(python or _installed()), "-I", str(side)]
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
        install = [str(python), "-I", "-m", "pip", "install", "--quiet", REQUIREMENT]
        if subprocess.run(install, stdout=2).returncode:
            raise SkillWeaveError("LeRobot did not install. Install it, and give --lerobot PYTHON.")
        (folder / "complete").touch()
    return python
