"""Things that go wrong around a running graph."""

import signal
import time
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from sensor_msgs.msg import Image

from graph_client import client_of
from skillweave.graph.supervisor import start

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
LEAD_S = 7200  # behind the kernel's clock, each timed wait inside DDS would end at once, and spin


class Saboteur:
    def __init__(self, client, nodes, clock_file):
        self._client, self._clock_file = client, clock_file
        self._nodes = {node.name: node for node in nodes}

    @contextmanager
    def frozen(self, name):
        self._client.processes[name].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._client.processes[name].send_signal(signal.SIGCONT)

    @contextmanager
    def killed(self, name):
        """Afterwards it is started again, by itself."""
        self._client.processes[name].kill()
        self._client.processes[name].wait()
        try:
            yield
        finally:
            self._client.processes[name] = start(self._nodes[name])

    def set_clock(self, seconds_ahead):
        """For the nodes only. Their steady clocks run on."""
        if FAKETIME is None:
            pytest.skip("This needs libfaketime.")
        draft = self._clock_file.with_suffix(".new")
        draft.write_text(f"+{LEAD_S + seconds_ahead}")
        draft.replace(self._clock_file)


@contextmanager
def sabotaged(robot, nodes, folder):
    """A client of the running graph, and its saboteur."""
    (clock_file := folder / "clock").write_text(f"+{LEAD_S}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(FAKETIME or ""))
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(clock_file))
        patch.setenv("FAKETIME_NO_CACHE", "1")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        patch.setenv("FAKETIME_FORCE_MONOTONIC_FIX", "0")
        with client_of(robot, nodes) as client:
            yield client, Saboteur(client, nodes, clock_file)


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
        self._count += 1
        if self._count % self.keeps_every == 0:
            self._waiting.append((time.monotonic(), image))
        while self._waiting and self._waiting[0][0] + self.delay_s <= time.monotonic():
            self._output.publish(self._waiting.popleft()[1])
