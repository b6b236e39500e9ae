"""The terminal's keys, on a real pseudo-terminal and under a real shell's job control."""

import os
import pty
import select
import subprocess
import sys
import termios
import threading
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import psutil
import pytest

from rig import eventually
from skillweave.console.terminal import pressed_keys
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices
from skillweave_hw.stop_line import StopLine

# A graph of nothing, whose console takes connections and never answers.
PROGRAM = """
import signal, socket, time
from skillweave.console.terminal import forwarding_keys
from skillweave.graph.node_spec import NodeSpec
signal.signal(signal.SIGINT, signal.default_int_handler)  # tests in the background inherit none
console = socket.create_server(("127.0.0.1", 0))
settings = {{"teleop": {teleop!r}, "port": console.getsockname()[1]}}
try:
    with forwarding_keys([NodeSpec("twin", ""), NodeSpec("console", "", settings)]):
        for _ in range(1000):  # as the supervisor waits: another thread may get the signal
            time.sleep(0.1)
except KeyboardInterrupt:
    console.close()
"""


class Shell:
    def __init__(self, keys, process):
        self._keys, self._process, self.screen = keys, process, ""

    def type(self, text):
        os.write(self._keys, text.encode())

    def until_shown(self, text):
        deadline, start = time.monotonic() + 60, len(self.screen)
        while text not in self.screen[start:]:
            assert time.monotonic() < deadline, self.screen
            if select.select([self._keys], [], [], 0.1)[0]:
                self.screen += os.read(self._keys, 4096).decode()

    def takes_lines(self):
        return termios.tcgetattr(self._keys)[3] & termios.ICANON

    @property
    def job(self):
        return self._process.children()[0]


@pytest.fixture
def shell(tmp_path):
    teleop = Devices().settings(Backend()).model_dump_json()
    (tmp_path / "job.py").write_text(PROGRAM.format(teleop=teleop))
    keys, terminal = pty.openpty()
    command = ["setsid", "--ctty", "bash", "--norc", "--noediting", "+o", "history", "-i"]
    process = psutil.Popen(command, stdin=terminal, stdout=terminal, stderr=subprocess.STDOUT)
    try:
        shell = Shell(keys, process)
        shell.type(f"{sys.executable} {tmp_path / 'job.py'}\n")
        shell.until_shown("escape: stop")
        eventually(lambda: not shell.takes_lines())
        yield shell
    finally:
        for each in (*process.children(), process):
            each.kill()
        process.wait()
        os.close(keys), os.close(terminal)


@contextmanager
def robot_end():
    """Yields what counts the stops."""
    stops = threading.Semaphore(0)

    def stop():
        with line.confirming():
            stops.release()

    has_line = threading.Event()
    with closing(StopLine(lambda: has_line.wait() and stop())) as line:
        has_line.set()
        yield stops


def test_escape_and_ctrl_z_stop_the_robot_whatever_the_console_does(shell):
    shell.type("e\x1a")
    shell.until_shown("has not confirmed")
    assert shell.job.status() != psutil.STATUS_STOPPED  # the robot may yet start
    with robot_end() as stops:
        shell.until_shown("Stopped")
        assert stops.acquire(blocking=False) and shell.takes_lines()
        shell.type("fg\n")
        eventually(lambda: not shell.takes_lines())
        shell.type("\x1b")
        shell.until_shown("The robot is stopped")
        assert stops.acquire(blocking=False)

    job = shell.job
    shell.type("du" * 20 + "\x03")
    deadline = time.monotonic() + 60
    while job.is_running() and job.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        shell.type("du")
        time.sleep(0.01)
    shell.type("\x15echo status $?.\n")
    shell.until_shown("status 0.")
    assert "Traceback" not in shell.screen


def test_a_held_pedal_counts_once_and_no_stop_is_dropped():
    typing = [(0, " "), (0.5, " "), (0.53, " "), (0.56, "  "), (2, "D"), (2.4, "d")]
    typing += [(3, "\x1b\x1b\x1b[6~u"), (4, "")]
    clock = SimpleNamespace(now=0.0)

    def read():
        clock.now, text = typing.pop(0)
        return text

    keys = pressed_keys(read, lambda wait_s: typing[0][0] < clock.now + wait_s, lambda: clock.now)
    assert list(keys) == ["space", "d", "d", "escape", "escape", "pagedown", "u"]
