"""Things that go wrong around a running graph."""

import os
import platform
import signal
import time
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from sensor_msgs.msg import Image

from skillweave.graph.supervisor import start
from stalls import stalls

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
FUTEX, FUTEX_WAKE, MAX_TRIES = "202" if platform.machine() == "x86_64" else "98", 1, 40
RUN_S = 0.02  # between tries; with less, they would starve the node until its task ended by itself
LEAD_S = 7200  # behind the kernel's clock, each timed wait inside DDS would end at once, and spin


class Saboteur:
    def __init__(self, client, nodes):
        self._processes = client.processes
        self._nodes = {node.name: node for node in nodes}

    @contextmanager
    def frozen(self, name):
        self._freeze(name)
        try:
            yield
        finally:
            self._processes[name].send_signal(signal.SIGCONT)

    @contextmanager
    def killed(self, name, at_once=False):
        """Afterwards it is started again, by itself. `at_once`, it may die holding a lock."""
        stalls.provoke()
        if not at_once:
            self._freeze(name)
        self._processes[name].kill()
        self._processes[name].wait()
        try:
            yield
        finally:
            self._processes[name] = start(self._nodes[name])

    def _freeze(self, name):
        """At a moment when it waits for work.

        Caught in mid-message, it may hold a lock of Fast DDS, and stall every node for a second.
        """
        stalls.provoke()
        process = self._processes[name]
        for _ in range(MAX_TRIES):
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            if _holds_no_lock(Path(f"/proc/{process.pid}")):
                return
            process.send_signal(signal.SIGCONT)
            time.sleep(RUN_S)
        process.send_signal(signal.SIGSTOP)


def _holds_no_lock(process):
    """Fast DDS maps a port's semaphore only while it opens or closes the port, under that lock."""
    is_waiting = all(map(_is_waiting, (process / "task").iterdir()))
    return is_waiting and "/dev/shm/sem." not in (process / "maps").read_text()


def _is_waiting(thread):
    """Whether it was stopped in a system call, other than one that wakes another thread."""
    number, *arguments = (thread / "syscall").read_text().split()
    is_waking = number == FUTEX and int(arguments[1], 16) & 0x7F == FUTEX_WAKE
    return number.isdecimal() and not is_waking


@contextmanager
def settable_clock(folder):
    """Yield what sets the wall clock, in seconds ahead, of the processes started in the block.

    Kill none of them: the others would wait hours, not a second, for a DDS lock that it held.
    """
    if FAKETIME is None:
        pytest.skip("This needs libfaketime.")

    def set_clock(seconds_ahead):
        (folder / "new").write_text(f"+{LEAD_S + seconds_ahead}")
        (folder / "new").replace(folder / "clock")

    set_clock(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(FAKETIME))
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(folder / "clock"))
        patch.setenv("FAKETIME_NO_CACHE", "1")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        patch.setenv("FAKETIME_FORCE_MONOTONIC_FIX", "0")
        yield set_clock


def with_diverted_camera(nodes, topic):
    remap = ("--ros-args", "-r", f"{topic}:={topic}_diverted", "--")
    return [replace(node, arguments=remap) if node.name == "twin" else node for node in nodes]


class BadCable:
    """Passes a diverted camera's images on, `delay_s` late, and only one in `keeps_every`."""

    def __init__(self, node, topic):
        self.delay_s, self.keeps_every = 0, 1
        self._count, self._waiting = 0, deque()
        self._output = node.create_publisher(Image, topic, 30)
        node.create_subscription(Image, f"{topic}_diverted", self._carry, 2, raw=True)

    def _carry(self, image):
        if self.delay_s or self.keeps_every > 1:
            stalls.provoke()
        self._count += 1
        if self._count % self.keeps_every == 0:
            self._waiting.append((time.monotonic(), image))
        while self._waiting and self._waiting[0][0] + self.delay_s <= time.monotonic():
            self._output.publish(self._waiting.popleft()[1])
