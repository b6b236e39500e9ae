"""The Python that has SkillWeave's dependencies. This module needs none of them."""

import os
import sys
from pathlib import Path

_ACTIVE = Path(os.environ.get("VIRTUAL_ENV", sys.prefix))


def adopt_virtual_environment() -> str:
    """Make the activated environment's packages importable here, and return its Python.

    An installed `ros2` command runs under the system's Python, whatever has been activated.
    """
    if Path(sys.prefix) == _ACTIVE:
        return sys.executable
    sys.path[:0] = map(str, _ACTIVE.glob("lib/python3.*/site-packages"))
    return str(_ACTIVE / "bin" / "python")
