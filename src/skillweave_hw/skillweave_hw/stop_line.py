"""A way to stop the robot that needs no other process and no ROS: a socket of this computer.

It carries nothing else. There is one for each ROS domain and namespace, as there is one robot.
"""

import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.discovery import local_address


class StopLine:
    """The robot's end. `wake` is called on another thread whenever a stop is asked for."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(True)  # the xArm's SDK gives every new socket a timeout
        try:
            self._socket.bind(local_address("stop"))
        except OSError as error:
            self._socket.close()
            raise SkillWeaveError(
                "Another robot is running in this ROS namespace. End it, or give --namespace."
            ) from error
        self._callers: deque[bytes] = deque()
        self._listener = threading.Thread(target=self._listen, args=(wake,), daemon=True)
        self._listener.start()

    @contextmanager
    def confirming(self) -> Iterator[None]:
        """Stop the robot in this block. Those who had asked by then are told afterwards."""
        callers = [self._callers.popleft() for _ in range(len(self._callers))]
        yield
        for caller in filter(None, callers):
            with suppress(OSError):  # it has given up waiting
                self._socket.sendto(b"stopped", socket.MSG_DONTWAIT, caller)

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RD)
        self._listener.join()
        self._socket.close()

    def _listen(self, wake: Callable[[], None]) -> None:
        while (request := self._socket.recvfrom(16)) != (b"", None):  # as after the shutdown
            self._callers.append(request[1])
            wake()


def stop_robot(timeout_s: float) -> bool:
    """Return whether the robot confirmed it in time. One that is only held up stops even so."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, suppress(OSError):
        line.settimeout(timeout_s)
        line.bind("")  # any free address, for the answer
        line.sendto(b"stop", local_address("stop"))
        return bool(line.recv(16))
    return False
