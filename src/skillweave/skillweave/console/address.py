"""Where the console listens."""

import socket

from skillweave_core.ros.discovery import current_domain

HOST, FIRST_PORT = "127.0.0.1", 8700


def free_port() -> int:
    """The same one each time if it can be, so that an open page reconnects."""
    try:
        listener = socket.create_server((HOST, FIRST_PORT + current_domain()))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return int(listener.getsockname()[1])
