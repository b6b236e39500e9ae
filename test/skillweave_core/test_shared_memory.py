import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skillweave_core.ros import shared_memory

pytestmark = pytest.mark.realtime

NODE = "import rclpy; rclpy.init(); node = rclpy.create_node('idle'); print(flush=True); input()"


def test_a_nodes_files_are_removed_once_it_is_dead_and_not_before(monkeypatch):
    monkeypatch.setattr(shared_memory, "NEWBORN_S", 0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", NODE], **pipes) as node:
        node.stdout.readline()
        held = [Path(file.path) for file in node.open_files() if "/fastrtps_" in file.path]
        files = held + [lock.with_name(lock.name.removesuffix("_el")) for lock in held]
        shared_memory.remove_dead_files()
        assert len(held) >= 2 and all(path.exists() for path in files)
        node.kill()
    shared_memory.remove_dead_files()
    assert not any(path.exists() for path in files)
