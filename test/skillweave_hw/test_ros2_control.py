"""The ros2_control driver against a stand-in, whose joints are in another order than ours."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from graph_client import client_of
from skillweave.graph.backends import Backend
from skillweave.project import Project
from skillweave_hw.drivers import DeviceError
from skillweave_hw.drivers.ros2_control import Ros2Control

pytestmark = pytest.mark.realtime


@pytest.fixture
def stand_in():
    script = Path(__file__).parents[1] / "support/ros2_control_stand_in.py"
    with subprocess.Popen([sys.executable, script, "y", "x"]) as process:
        yield process
        process.kill()


def test_what_it_cannot_command_is_refused_and_the_rest_is_followed(stand_in, gantry, monkeypatch):
    def connected(controller, kind, group=gantry.arm):
        drivers.append(Ros2Control(group, controller=f"/{controller}_controller", kind=kind))
        drivers[-1].connect()
        return drivers[-1]

    drivers = []
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        monkeypatch.setattr("skillweave_hw.drivers.ros2_control.DISCOVERY_S", 60)
        driver = connected("trajectory", "trajectory")
        assert driver.enable() == pytest.approx([0.2, 0.1])
        with pytest.raises(DeviceError, match="y does not follow"):
            driver.write(np.array([0.25, 0.12]))
        driver.write(np.array([0.25, 0.09]))
        deadline = time.monotonic() + 10
        while driver.enable() != pytest.approx([0.25, 0.09]):
            assert time.monotonic() < deadline
        with pytest.raises(DeviceError, match="each joint's velocity"):
            connected("velocity", "forward")
        with pytest.raises(DeviceError, match=r"Give it exactly \['x'\]"):
            connected(
                "position",
                "forward",
                gantry.arm.model_copy(update={"joints": gantry.arm.joints[:1]}),
            )
        monkeypatch.setattr("skillweave_hw.drivers.ros2_control.DISCOVERY_S", 0.1)
        with pytest.raises(DeviceError, match="no controller /typo_controller"):
            connected("typo", "forward")
    finally:
        for driver in drivers:
            driver.close()
        rclpy.shutdown()


def test_the_bridge_moves_it_and_is_not_fooled_by_its_own_echo(stand_in, gantry, tmp_path):
    settings = {"controller": "/position_controller", "kind": "forward"}
    subtask = {"name": "push", "modality": "teleop", "object": "block"}
    for name, content in {
        "robot": gantry.model_dump(mode="json", exclude_unset=True),
        "task": {"name": "push", "robot": "robot.yaml", "subtasks": [subtask]},
        "lab": {
            "arm": {"driver": {"use": "ros2_control", "settings": settings}},
            "speed_scale": 1,
            "poses": {"near": [0.21, 0.095]},
        },
    }.items():
        (tmp_path / f"{name}.yaml").write_text(json.dumps(content))
    project = Project.open(str(tmp_path / "task.yaml"), tmp_path)
    nodes = Backend("real", str(tmp_path / "lab.yaml")).nodes(project, 0)
    with client_of(gantry, nodes) as client:
        heard = {}
        client.node.create_subscription(
            JointState,
            "/joint_states",
            lambda m: heard.update(zip(m.name, m.position, strict=True)),
            10,
        )
        client.command("enable")
        client.command("move", pose="near")
        client.until(lambda: heard == pytest.approx({"x": 0.21, "y": 0.095}, abs=1e-4))
        stand_in.kill()
        assert "gives no readings" in client.cause_of_stop()
