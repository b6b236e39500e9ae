"""Names that only one process of this computer can hold, whichever user runs it."""

import socket

from skillweave_core.errors import SkillWeaveError


def claim(address: str, refusal: str) -> socket.socket:
    """Hold an abstract socket's address until the socket closes, however the process ends."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(address)
    except OSError as error:
        holder.close()
        raise SkillWeaveError(refusal) from error
    return holder
