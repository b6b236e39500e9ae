"""The bridge's corner cases, judged by what reaches the emulated motors."""

import time
from contextlib import closing

import numpy as np
import pytest

from rig import eventually, noting_stalls  # noqa: F401
from skillweave_core.errors import SkillWeaveError
from skillweave_core.targets import JointTargets
from skillweave_hw.bridge import Bridge
from skillweave_hw.device import ARM_PERIOD, HAND_PERIOD, make_device
from skillweave_hw.drivers.xarm.arm import Mode
from skillweave_hw.gate import State
from skillweave_hw.rate import RateLoop
from skillweave_sim.emulators.plant import HAND, Fault
from stalls import stalls

pytestmark = pytest.mark.realtime

STOPPED = 4


@pytest.fixture
def bridge(rig, robot):
    rig.inject(Fault.NONE)
    bridge = Bridge(robot, *(make_device(name, robot, rig.hardware) for name in ("arm", "hand")))
    loops = [
        RateLoop(ARM_PERIOD, lambda: bridge.cycle_arm(time.time())),
        RateLoop(HAND_PERIOD, bridge.cycle_hand),
    ]
    for loop in loops:
        loop.start()
    yield bridge
    bridge.close()
    for loop in loops:
        loop.finish()
    bridge.arm.close()
    bridge.hand.close()


def sway(bridge, seconds):
    """Be a live source that keeps every joint moving."""
    centre, until = bridge.gate.limiter.position, time.time() + seconds
    while (now := time.time()) < until:
        times = now + np.linspace(0.03, 0.4, 12)
        with bridge.lock:
            bridge.gate.submit(JointTargets(times, centre + 0.05 * np.sin(8 * times)[:, None]), now)
        stalls.note(bridge.gate.cause)
        time.sleep(0.03)


def test_the_arm_does_not_carry_on_after_its_link_stalls(rig, bridge):
    bridge.enable()
    sway(bridge, 0.2)
    rig.inject(Fault.LINK_LOST)
    sway(bridge, 0.3)
    rig.inject(Fault.NONE)
    eventually(lambda: bridge.arm.driver._report.state == STOPPED)
    goals = rig.plant["goals"].copy()
    sway(bridge, 0.3)
    assert "link to the arm" in bridge.gate.cause and (rig.plant["goals"] == goals).all()


def test_fingers_do_not_jump_when_their_bus_is_mended(rig, bridge):
    bridge.enable()
    sway(bridge, 0.2)
    rig.inject(Fault.SILENT_MOTOR)
    sway(bridge, 0.6)
    assert bridge.gate.state == State.STOPPED
    goals = rig.plant["goals"][HAND].copy()
    rig.inject(Fault.NONE)
    sway(bridge, 0.3)
    assert (rig.plant["goals"][HAND] == goals).all()


def test_an_arm_cut_off_in_teach_mode_is_halted_when_it_is_back(rig, bridge):
    bridge.guide()
    rig.inject(Fault.LINK_LOST)
    eventually(lambda: bridge.arm._owes_halt)
    rig.inject(Fault.NONE)
    eventually(lambda: bridge.arm.driver._report.state == STOPPED)


def test_an_arm_that_was_left_in_teach_mode_is_halted(rig, robot, request):
    rig.inject(Fault.NONE)
    with closing(make_device("arm", robot, rig.hardware)) as arm:
        arm.connect()
        arm.enable()
        arm.guide()
    assert rig.plant["is_teaching"]
    request.getfixturevalue("bridge")
    eventually(lambda: not rig.plant["is_teaching"])


def test_a_stop_during_a_switch_calls_it_off(bridge, monkeypatch):
    bridge.enable()
    link = bridge.arm.driver._link
    enable = link.motion_enable
    monkeypatch.setattr(link, "motion_enable", lambda: bridge.gate.stop("Now.") or enable())
    with pytest.raises(SkillWeaveError, match="Now"):
        bridge.guide()
    eventually(lambda: bridge.arm.driver._report.state == STOPPED)
    assert bridge.arm.driver._report.mode != Mode.TEACH


def test_a_hot_hand_keeps_its_grip_until_it_is_released(rig, bridge):
    bridge.enable()
    with pytest.raises(SkillWeaveError, match="Stop the robot"):
        bridge.release()
    rig.inject(Fault.HOT_MOTOR)
    eventually(lambda: "skillweave robot release" in bridge.gate.cause)
    assert rig.plant["hand_current_ma"].all()
    bridge.release()
    assert not rig.plant["hand_current_ma"].any()
