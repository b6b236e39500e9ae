import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skillweave_core.ros import shared_memory

pytestmark = pytest.mark.realtime

NODE = "import rclpy; rclpy.init(); node = rclpy.create_node('idle'); print(flush=True); input()"


def test_a_nodes_segment_is_removed_once_it_is_dead_and_not_before(monkeypatch):
    monkeypatch.setattr(shared_memory, "NEWBORN_S", 0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", NODE], **pipes) as node:
        node.stdout.readline()
        held = [Path(file.path) for file in node.open_files() if "/fastrtps_" in file.path]
        (lock,) = [path for path in held if "port" not in path.name]
        segment = lock.with_name(lock.name.removesuffix("_el"))
        shared_memory.remove_dead_segments()
        assert segment.exists()
        node.kill()
    shared_memory.remove_dead_segments()
    assert not segment.exists() and not lock.exists()
