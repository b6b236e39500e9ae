"""xarm-python-sdk against the emulated controller, on loopback."""

import socket
import time
from contextlib import closing

import numpy as np
import pytest

from rig import eventually
from skillweave_hw.arm.arm import Arm
from skillweave_hw.arm.sdk_driver import SdkDriver
from skillweave_hw.devices import Mode
from skillweave_hw.hardware import DeviceError
from skillweave_sim.emulators.plant import ARM, Fault

pytestmark = pytest.mark.realtime


def arm_for(settings):
    return closing(Arm(SdkDriver(settings), settings, lambda _: None))


@pytest.fixture
def arm(rig):
    rig.plant["fault"] = Fault.NONE
    with arm_for(rig.hardware.arm) as arm:
        arm.recover()
        yield arm


def test_connecting_gives_radians_and_changes_nothing(rig, arm):
    np.testing.assert_allclose(arm.report.angles, rig.plant["angles"][ARM], atol=1e-3)
    assert (arm.report.state, arm.report.mode) == (4, 0)
    assert socket.getdefaulttimeout() is None


def test_servo_mode_follows_small_steps_from_where_the_arm_stands(rig, arm):
    start = arm.enter(Mode.SERVO)
    for step in np.linspace(0, 0.05, 10):
        arm.servo(start + step)
    eventually(lambda: np.allclose(arm.report.angles, start + 0.05, atol=0.005))
    with pytest.raises(DeviceError, match="not finite"):
        arm.servo(np.full(7, np.nan))
    with pytest.raises(DeviceError, match="C24"):
        arm.servo(start + 0.5)


def test_servo_and_teach_modes_are_reached_from_each_other(arm):
    for mode in (Mode.SERVO, Mode.TEACH, Mode.SERVO):
        arm.enter(mode)
        assert arm.report.mode == mode

    # The shortcut, which the emulator punishes as a controller does.
    assert arm._driver.set_mode(Mode.TEACH) == arm._driver.set_state(0) == 0
    eventually(lambda: arm.report.mode == Mode.POSITION)
    with pytest.raises(DeviceError, match="left servo mode"):
        arm.require_mode(Mode.SERVO)


def test_the_payload_is_set_before_teach_mode(rig, arm):
    with arm_for(rig.hardware.arm.model_copy(update={"payload_kg": 0})) as weightless:
        weightless.connect()
        with pytest.raises(DeviceError, match=r"C37.*payload"):
            weightless.enter(Mode.TEACH)
    arm.recover()
    arm.enter(Mode.TEACH)


@pytest.mark.parametrize(
    ("fault", "words"),
    [(Fault.COLLISION, "C31: a collision"), (Fault.EMERGENCY_STOP, "C1: the emergency")],
)
def test_errors_are_put_into_words_and_cleared_only_on_request(rig, arm, fault, words):
    start = arm.enter(Mode.SERVO)
    rig.plant["fault"] = fault
    for attempt in (lambda: arm.servo(start), arm.recover):
        with pytest.raises(DeviceError, match=words):
            attempt()
    rig.plant["fault"] = Fault.NONE
    with pytest.raises(DeviceError, match=words):
        arm.enter(Mode.SERVO)
    arm.recover()
    arm.enter(Mode.SERVO)


def test_angles_that_the_sdk_only_repeats_are_not_reported(rig, arm):
    rig.plant["fault"] = Fault.EMERGENCY_STOP
    with pytest.raises(DeviceError):
        arm.require_no_error()
    time.sleep(0.1)
    last = arm.report
    time.sleep(0.2)
    assert arm.report is last


def test_slow_reports_are_refused(rig):
    rig.plant["fault"] = Fault.NONE
    with arm_for(rig.hardware.arm) as arm:
        arm.recover()
        rig.plant["fault"] = Fault.SLOW_REPORTS
        with pytest.raises(DeviceError, match="reports at 5 Hz"):
            arm.connect()


def test_a_closed_connection_is_a_lost_link(arm):
    start = arm.enter(Mode.SERVO)
    arm.close()
    with pytest.raises(DeviceError, match="link to the arm is lost"):
        arm.servo(start)
    arm.recover()
    arm.enter(Mode.SERVO)


def test_an_absent_arm_is_explained(rig):
    with socket.socket() as unused:
        unused.bind((rig.address, 0))
        settings = rig.hardware.arm.model_copy(update={"port": unused.getsockname()[1]})
        with arm_for(settings) as arm, pytest.raises(DeviceError, match="Check the address"):
            arm.connect()
