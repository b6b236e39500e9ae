"""Where the console listens."""

import socket

from skillweave_core.ros.discovery import current_domain
from skillweave_core.ros.namespace import namespace_number

HOST, FIRST_PORT = "127.0.0.1", 8700
BLOCKS, BLOCK_PORTS = 90, 250  # a namespace gets one block, with a port for each domain


def free_port() -> int:
    """The same one each time if it can be, so that an open page reconnects."""
    block = (number := namespace_number()) and 1 + number % BLOCKS
    try:
        listener = socket.create_server((HOST, FIRST_PORT + BLOCK_PORTS * block + current_domain()))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return int(listener.getsockname()[1])
