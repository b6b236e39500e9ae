"""A driver from outside the package, for prismatic joints with neither hand nor kinematics."""

import json
import shutil
import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState

import toy_gantry
from graph_client import client_of
from recordings import write_video
from skillweave.graph.backends import Backend
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_hw.bridge import Bridge
from skillweave_hw.device import Device, make_device
from skillweave_hw.drivers import DeviceError, Reading
from skillweave_hw.gate import State
from skillweave_hw.hardware import Hardware

START = [0.1, -0.2]


@pytest.fixture
def bridge(gantry):
    return Bridge(gantry, Device("arm", gantry, lambda group: toy_gantry.Gantry(group, START)))


def cycle(bridge, times):
    for _ in range(times):
        bridge._cycled_at = time.monotonic()  # however slow this computer is
        bridge.cycle_arm(0.0)


@pytest.mark.realtime
def test_a_hardware_file_alone_puts_it_on_the_graph(skillweave, gantry, tmp_path):
    (lab := tmp_path / "lab").mkdir()
    shutil.copy(toy_gantry.__file__, lab / "our_gantry.py")
    write_video(lab / "video.avi", 900)
    files = {
        "robot.yaml": gantry.model_dump(mode="json", exclude_unset=True),
        "task.yaml": {
            "name": "push",
            "robot": "robot.yaml",
            "subtasks": [{"name": "push", "modality": "teleop", "object": "block"}],
        },
        "lab/lab.yaml": {
            "arm": {"driver": {"use": "our_gantry:Gantry", "settings": {"start": START}}},
            "cameras": {"top": {"device": str(lab / "video.avi")}},
            "poses": {"near": [0.11, -0.195]},
        },
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    report = skillweave("doctor", tmp_path / "task.yaml", "--hardware", lab / "lab.yaml").stdout
    assert "ok      arm: reads at" in report and "hand" not in report

    project = Project.open(str(tmp_path / "task.yaml"), tmp_path)
    with client_of(gantry, Backend("real", str(lab / "lab.yaml")).nodes(project, 0)) as client:
        states = []
        client.node.create_subscription(JointState, "/joint_states", states.append, 5)
        client.until(lambda: states and client.status)
        assert (states[0].name, list(states[0].position)) == (["x", "y"], START)
        client.command("enable")
        skillweave("robot", "move", "near")
        client.until(lambda: np.allclose(states[-1].position, [0.11, -0.195]))

        again = tmp_path / "task.yaml", "--hardware", lab / "lab.yaml", "--namespace", "second"
        second = skillweave("robot", "up", *again, "--backend", "real", succeeds=False)
        assert "Another SkillWeave process is using the arm" in second.stderr


def test_it_is_written_only_between_an_enable_and_a_reset(bridge):
    driver = bridge.arm.driver
    driver.is_enabled = True  # as a killed bridge leaves it
    cycle(bridge, 1)
    assert not driver.is_enabled
    bridge.enable()
    bridge.gate.move_to(np.array([0.12, -0.2]))
    cycle(bridge, 120)
    np.testing.assert_allclose(driver.positions, [0.12, -0.2])
    bridge.gate.stop("Now.")
    bridge.reset()
    cycle(bridge, 3)
    assert not driver.is_enabled and bridge.gate.state == State.DISABLED


def test_what_it_cannot_do_is_refused_without_a_stop(bridge):
    bridge.enable()
    with pytest.raises(SkillWeaveError, match="no guide method"):
        bridge.guide()
    with pytest.raises(SkillWeaveError, match="no hand"):
        bridge.release()
    assert bridge.gate.state == State.ENABLED


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        (lambda: 1 / 0, r"ZeroDivisionError.*test_own_driver\.py, line"),
        (lambda: np.zeros(2), "AttributeError"),
        (lambda: None, "link to the arm is lost"),
        (lambda: Reading([100, -200]), "reads 100 at x.*radians and metres"),
        (lambda: Reading([0, np.nan]), "reads nan at y"),
        (lambda: Reading([0, 0, 0]), "has 3 joints"),
    ],
)
def test_its_faults_stop_the_robot_and_halt_it(bridge, read, cause):
    bridge.enable()
    bridge.arm.driver.read = read
    cycle(bridge, 16)
    assert not bridge.arm.driver.is_enabled
    with pytest.raises(SkillWeaveError, match=cause):
        bridge.enable()


def test_a_command_that_is_not_finite_is_withheld(bridge):
    bridge.enable()
    with pytest.raises(DeviceError, match="not finite"):
        bridge.arm.cycle(np.array([0, np.nan]))
    assert bridge.arm.driver.positions.tolist() == START


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        ("no_such_module:Gantry", "Cannot import no_such_module:Gantry"),
        ({"use": "toy_gantry:Gantry", "settings": {"begin": START}}, "cannot be made.*start"),
        ("copy:copy", "Derive it from skillweave_hw.drivers.Driver"),
    ],
)
def test_one_that_cannot_be_made_is_explained(gantry, driver, cause):
    with pytest.raises(SkillWeaveError, match=cause):
        make_device("arm", gantry, Hardware(arm={"driver": driver}))
