"""On PYTHONPATH, this hides the modules that HIDDEN_MODULES names from every Python process."""

import os
import sys
from importlib.machinery import PathFinder

HIDDEN = os.environ["HIDDEN_MODULES"].split()


class HidingFinder(PathFinder):
    @classmethod
    def find_spec(cls, name, *where):
        return None if name in HIDDEN else super().find_spec(name, *where)


sys.meta_path[sys.meta_path.index(PathFinder)] = HidingFinder
