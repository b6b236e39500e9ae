"""The ROS namespace of this graph. The choice is passed on to its nodes.

Code, robot files and bags use logical names, such as /joint_states. Only on the wire do they lie
in the namespace, so that an episode does not depend on which robot of a lab recorded it.
"""

import os
import re
import zlib

from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import NAME_PATTERN

NAMESPACE_VARIABLE = "SKILLWEAVE_NAMESPACE"
ROOT = "/"
MAX_LENGTH = 60  # it is part of a socket's address


def choose_namespace(name: str) -> None:
    """For this process, and those that it starts."""
    os.environ[NAMESPACE_VARIABLE] = _absolute(name)


def current_namespace() -> str:
    return _absolute(os.environ.get(NAMESPACE_VARIABLE, ""))


def namespace_number() -> int:
    """0 for the root. It keeps two graphs' ports and addresses apart."""
    return zlib.crc32(relative(current_namespace()).encode())


def relative(logical: str) -> str:
    return logical.removeprefix(ROOT)


def _absolute(name: str) -> str:
    inner = name.strip().strip("/")
    parts = inner.split("/") if inner else []
    if len(inner) > MAX_LENGTH or not all(re.fullmatch(NAME_PATTERN, part) for part in parts):
        raise SkillWeaveError(
            f"{name!r} will not do as a namespace. Use up to {MAX_LENGTH} letters, digits and "
            "single underscores, as in left or cell_2/left."
        )
    return ROOT + inner
