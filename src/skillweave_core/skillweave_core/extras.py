"""The optional parts of an install, and the command that adds each."""

import shlex
import sys
from importlib.util import find_spec
from typing import Literal

from skillweave_core.errors import SkillWeaveError

Extra = Literal["ros", "twin", "train", "label", "export", "teleop"]
MODULES: dict[Extra, tuple[str, ...]] = {
    "twin": ("gymnasium", "mujoco", "scipy"),
    "train": (
        "torch",
        "torchvision",
        "diffusers",
        "onnxscript",
        "tensorboardX",
        "matplotlib",
        "scipy",
    ),
    "label": ("torch", "torchvision", "transformers"),
    "export": ("pandas", "pyarrow"),
}


def install_command(*extras: Extra) -> str:
    """pip keeps the SkillWeave that is installed, wherever it came from, and adds to it."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"skillweave[{','.join(extras)}]"])


def has_extra(extra: Extra) -> bool:
    return all(map(find_spec, MODULES[extra]))


def require_extras(purpose: str, *extras: Extra) -> None:
    """`purpose` begins the error's sentence, as in "Training"."""
    if missing := [extra for extra in extras if not has_extra(extra)]:
        raise SkillWeaveError(
            f"{purpose} needs packages that this install lacks. Run: {install_command(*missing)}"
        )
