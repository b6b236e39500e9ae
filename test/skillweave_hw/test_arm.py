"""xarm-python-sdk against the emulated controller, on loopback."""

import socket
import time
from contextlib import closing

import numpy as np
import pytest

from rig import eventually, noting_stalls  # noqa: F401
from skillweave_hw.drivers import DeviceError
from skillweave_hw.drivers.xarm.arm import Mode
from skillweave_hw.drivers.xarm.sdk import sdk_xarm
from skillweave_sim.emulators.plant import ARM, Fault

pytestmark = pytest.mark.realtime

STOPPED = 4


def arm_for(rig, **changes):
    return closing(sdk_xarm(None, rig.hardware.arm.model_copy(update=changes)))


def measured(arm):
    while not (reading := arm.read()):
        time.sleep(0.01)
    return reading.positions


@pytest.fixture
def arm(rig):
    rig.inject(Fault.NONE)
    with arm_for(rig) as arm:
        arm.recover()
        yield arm


def test_connecting_gives_radians_and_changes_nothing(rig, arm):
    np.testing.assert_allclose(measured(arm), rig.plant["angles"][ARM], atol=1e-3)
    assert (arm._report.state, arm._report.mode) == (STOPPED, 0)
    assert socket.getdefaulttimeout() is None


def test_enabling_switches_collision_detection_on_and_sets_the_payload(rig, arm):
    rig.plant["collision_sensitivity"], rig.plant["payload"] = 0, 0
    assert "sensitivity 0, which is off; enabling sets a payload of 0.746 kg" in arm.examine()
    arm.enable()
    assert rig.plant["collision_sensitivity"] == 3
    np.testing.assert_allclose(rig.plant["payload"], [0.746, 25, 0, 50], atol=1e-6)
    assert arm.examine().endswith("0.746 kg at (25, 0, 50) mm and collision sensitivity 3")


def test_a_setting_that_the_arm_did_not_take_blocks_the_enable(rig, arm, monkeypatch):
    rig.plant["collision_sensitivity"] = 0
    monkeypatch.setattr(arm._link, "set_collision_sensitivity", lambda _: 0)
    with pytest.raises(DeviceError, match=r"but has .* sensitivity 0, which is off"):
        arm.enable()


def test_it_follows_small_steps_from_where_it_stands(arm):
    start = arm.enable()
    for step in np.linspace(0, 0.05, 10):
        arm.write(start + step)
    eventually(lambda: np.allclose(measured(arm), start + 0.05, atol=0.005))
    with pytest.raises(DeviceError, match="C24"):
        arm.write(start + 0.5)


def test_a_blocked_arm_reads_where_it_is_and_not_where_it_is_sent(rig, arm):
    start = arm.enable()
    with rig.physics_paused():
        blocked = rig.plant["angles"][ARM].copy()
        arm.write(start + 0.05)
        eventually(lambda: np.allclose(arm._report.commanded, start + 0.05, atol=1e-5))
        np.testing.assert_allclose(measured(arm), blocked, atol=1e-5)


def test_servo_and_teach_modes_are_reached_from_each_other(arm):
    for switch, mode in ((arm.enable, 1), (arm.guide, 2), (arm.enable, 1)):
        switch()
        assert arm._report.mode == mode

    # The shortcut, which the emulator punishes as a controller does.
    assert arm._link.set_mode(Mode.TEACH) == arm._link.set_state(0) == 0
    eventually(lambda: arm._report.mode == Mode.POSITION)
    with pytest.raises(DeviceError, match="left servo mode"):
        arm.read()


def test_a_wrong_payload_is_named_in_teach_mode(rig, arm):
    with arm_for(rig, payload_kg=0) as weightless:
        weightless.connect()
        weightless.enable()
        with pytest.raises(DeviceError, match=r"C37.*payload"):
            weightless.guide()
    arm.recover()
    arm.enable()
    arm.guide()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault.COLLISION, "C31: a collision"),
        (Fault.EMERGENCY_STOP, "C1: the emergency"),
        (Fault.SERVO_ERROR, "C13: the servo of joint 3"),
    ],
)
def test_errors_are_put_into_words_and_cleared_only_on_request(rig, arm, fault, words):
    start = arm.enable()
    rig.inject(fault)
    for attempt in (lambda: arm.write(start), arm.recover):
        with pytest.raises(DeviceError, match=words):
            attempt()
    rig.inject(Fault.NONE)
    with pytest.raises(DeviceError, match=words):
        arm.enable()
    arm.recover()
    assert arm._report.state == STOPPED
    arm.enable()


def test_an_arm_without_power_gives_no_readings(rig, arm):
    rig.inject(Fault.EMERGENCY_STOP)
    with pytest.raises(DeviceError, match="C1"):
        arm.examine()
    time.sleep(0.1)
    assert [arm.read() for _ in range(3)][-1] is None
    time.sleep(0.1)
    assert arm.read() is None


def test_slow_reports_are_refused(rig, arm):
    rig.inject(Fault.SLOW_REPORTS)
    with pytest.raises(DeviceError, match="reports at 5 Hz"):
        arm.connect()


def test_a_closed_connection_is_a_lost_link(arm):
    start = arm.enable()
    arm.close()
    with pytest.raises(DeviceError, match="link to the arm is lost"):
        arm.write(start)
    arm.recover()
    arm.enable()


def test_an_absent_arm_is_explained(rig):
    with socket.socket() as unused:
        unused.bind((rig.address, 0))
        with (
            arm_for(rig, port=unused.getsockname()[1]) as arm,
            pytest.raises(DeviceError, match="Check the address"),
        ):
            arm.connect()
