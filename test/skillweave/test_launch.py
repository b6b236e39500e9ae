"""The files in launch/, under upstream's launch_ros, which only a full ROS 2 install has."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import yaml
from skillweave_msgs.msg import RobotStatus

from graph_client import client_of
from paths import SUPPORT
from recordings import streams, write_bag
from skillweave_core.ros.namespace import NAMESPACE_VARIABLE
from skillweave_core.urdf import urdf_of

pytest.importorskip("launch_ros")
pytestmark = pytest.mark.realtime

# As a lab's own launch file would include ours: NAMESPACE FILE KEY:=VALUE...
INCLUDING = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace
pushed, file, *arguments = sys.argv[1:]
ours = IncludeLaunchDescription(file, launch_arguments=[a.split(":=") for a in arguments])
service = LaunchService(noninteractive=True)
actions = [PushRosNamespace(pushed), ours] if pushed else [ours]
service.include_launch_description(LaunchDescription(actions))
sys.exit(service.run())
"""


@contextmanager
def launched(name, data, *arguments, pushed="", **environment):
    file = SUPPORT.parents[1] / "launch" / f"{name}.launch.py"
    command = [sys.executable, "-c", INCLUDING, pushed, file, f"data:={data}"]
    with subprocess.Popen([*command, *arguments], env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_execute_runs_the_task_in_a_pushed_namespace(tmp_path):
    with launched("execute", tmp_path, pushed="left") as process:
        process.wait(timeout=300)
    (results,) = tmp_path.glob("nut/runs/*_left/results.json")
    assert yaml.safe_load(results.read_text())["rollouts"][0]["achieved"]["reach"]


def test_collect_brings_up_a_guided_robot_and_its_recorder(robot, tmp_path, monkeypatch):
    with launched("collect", tmp_path, "mode:=kinesthetic", "namespace:=left"):
        monkeypatch.setenv(NAMESPACE_VARIABLE, "left")
        with client_of(robot, None) as client:
            client.until(lambda: client.recorder and client.status.state == RobotStatus.GUIDED)
            assert client.recorder.subtask == "unscrew"


def test_replay_starts_the_viewers_that_are_installed(robot, tmp_path):
    write_bag(bag := tmp_path / "bag", streams(robot, seconds=2))
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    for package in ("robot_state_publisher", "rviz2"):  # stand-ins, which note their arguments
        (index / package).touch()
        (program := tmp_path / "lib" / package / package).parent.mkdir(parents=True)
        program.write_text(
            '#!/bin/sh\necho "$@" > "$0.arguments"\n'
            'for word; do [ "$last" != --params-file ] || cp "$word" "$0.yaml"; last=$word; done\n'
        )
        program.chmod(0o755)
    prefixes = os.pathsep.join([str(tmp_path), os.environ["AMENT_PREFIX_PATH"]])
    with launched("replay", tmp_path, f"bag:={bag}", "rviz:=true", AMENT_PREFIX_PATH=prefixes) as p:
        p.wait(timeout=120)
    assert "-f link_base" in (tmp_path / "lib/rviz2/rviz2.arguments").read_text()
    (given,) = yaml.load(next(tmp_path.glob("lib/robot*/*.yaml")).read_text(), yaml.Loader).values()
    assert given["ros__parameters"]["robot_description"] == urdf_of(robot)
