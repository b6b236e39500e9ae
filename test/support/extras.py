"""Installs that lack some extras."""

import os

from paths import SUPPORT
from skillweave_core.extras import MODULES


def without(*extras):
    """The variables with which a process, and all that it starts, cannot import them."""
    path = [str(SUPPORT / "small_install"), os.environ.get("PYTHONPATH", "")]
    hidden = {module for extra in extras for module in MODULES[extra]}
    hidden -= set() if "twin" in extras else set(MODULES["twin"])
    return {"PYTHONPATH": os.pathsep.join(filter(None, path)), "HIDDEN_MODULES": " ".join(hidden)}
