"""Teach a robot long, dexterous tasks. This is the Python API; docs/python.md is its guide."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

DEFAULT_DATA = Path("skillweave_data")
DATA_VARIABLE = "SKILLWEAVE_DATA"

if TYPE_CHECKING:
    from skillweave.api.public import *  # noqa: F403
else:
    # On first use, so that `--help` is instant and `ros2 launch` needs no dependency yet.

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if not name.startswith("_") and name in __dir__():
            return getattr(import_module("skillweave.api.public"), name)
        raise AttributeError(f"module 'skillweave' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("skillweave.api.public").__all__
