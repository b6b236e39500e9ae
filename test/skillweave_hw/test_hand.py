"""dynamixel-sdk against the emulated motors, on a pty."""

import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from dynamixel_sdk import PacketHandler
from hypothesis import given
from hypothesis import strategies as st

from rig import eventually, noting_stalls  # noqa: F401
from skillweave_hw.device import make_device
from skillweave_hw.drivers import DeviceError
from skillweave_hw.drivers.leap import registers
from skillweave_hw.drivers.leap.hand import LeapHand
from skillweave_sim.emulators.dynamixel import MotorBus, packet, take_packets
from skillweave_sim.emulators.plant import HAND, Fault, create_plant

pytestmark = pytest.mark.realtime


@pytest.fixture
def hand(rig, robot):
    rig.inject(Fault.NONE)
    with closing(LeapHand(robot.hand, rig.hardware.hand)) as hand:
        hand.connect()
        yield hand


def test_packets_match_the_protocols_examples(tmp_path):
    bus = MotorBus(create_plant(tmp_path), registers.FULL_HAND_MODEL)
    for request, reply in (
        ("FF FF FD 00 01 03 00 01 19 4E", "FF FF FD 00 01 07 00 55 00 D8 04 34 91 53"),
        ("FF FF FD 00 00 06 00 03 40 00 01 C8 E7", "FF FF FD 00 00 04 00 55 00 DA 8C"),
    ):
        [taken] = take_packets(bytearray.fromhex(request))
        assert bus.answer(*taken)[0] == bytes.fromhex(reply)


@given(st.lists(st.sampled_from([0xFF, 0xFD, 0, 7]), max_size=12))
def test_stuffed_packets_come_apart_again_here_and_in_the_sdk(parameters):
    body = bytes([0x55, *parameters])
    assert list(take_packets(bytearray(b"\x01" + packet(3, body)))) == [(3, body)]
    unstuffed = PacketHandler(2.0).removeStuffing(list(packet(3, body)))
    assert bytes(unstuffed[7 : 7 + len(body)]) == body


def test_power_comes_last_with_the_cap_set_and_the_goal_where_the_finger_is(rig, hand):
    assert not rig.plant["hand_current_ma"].any() and hand._answers_late()
    time.sleep(1.5)  # for the limp fingers to sag
    limp, writes, write = hand.read().positions, [], hand._bus.write
    hand._bus.write = lambda register, values: (writes.append(register), write(register, values))
    goals = hand.enable()

    order = [
        registers.OPERATING_MODE,
        registers.P_GAIN,
        registers.GOAL_CURRENT,
        registers.GOAL_POSITION,
    ]
    assert [register for register in writes if register in order] == order
    assert writes[0] == writes[-1] == registers.TORQUE
    np.testing.assert_allclose(goals, limp, atol=0.05)
    assert (rig.plant["hand_current_ma"] == 550).all() and not hand._answers_late()
    assert hand._bus.read(registers.P_GAIN)[:4] == [600, 450, 600, 600]


def test_each_joint_reaches_its_own_angle_negative_ones_too(rig, hand, robot):
    hand.enable()
    goals = np.linspace(-0.2, 0.4, 16)
    hand.write(goals)
    eventually(lambda: np.allclose(rig.plant["angles"][HAND], goals, atol=0.035))
    np.testing.assert_allclose(rig.plant["goals"][HAND], goals, atol=0.001)
    np.testing.assert_allclose(hand.read().positions, goals, atol=0.036)
    np.testing.assert_allclose(hand.enable(), goals, atol=0.001)  # a grip survives a restart


def test_wild_goals_do_not_reach_the_motors(rig, hand):
    before = hand.enable()
    hand.write(np.full(16, -100.0))
    hand.read()
    assert rig.plant["goals"][HAND].min() > -1.34 - 0.31  # the widest range, and the margin
    hand.write(before)


def keep_reading(hand):
    for _ in range(12):
        hand.read()


@pytest.mark.parametrize(
    ("fault", "call", "cause"),
    [
        (Fault.SILENT_MOTOR, keep_reading, "motor 6 does not answer"),
        (Fault.SILENT_MOTOR, LeapHand.enable, "motor 6 does not answer"),
        (Fault.CORRUPT_PACKETS, keep_reading, "motor 6 sends corrupt"),
        (Fault.WRONG_HORN, LeapHand.enable, r"motor 6 \(mf_pip\).*horn"),
        (Fault.HOT_MOTOR, keep_reading, "motor 6 is at 67"),
        (Fault.POWER_DIP, keep_reading, "motor 6 lost its torque"),
    ],
)
def test_faults_raise_and_name_the_motor(rig, hand, fault, call, cause):
    hand.enable()
    rig.inject(fault)
    with pytest.raises(DeviceError, match=cause):
        call(hand)


def test_one_bad_packet_does_not_end_the_start_but_a_silent_motor_does(rig, robot, monkeypatch):
    with closing(make_device("hand", robot, rig.hardware)) as hand:
        read = hand.driver._bus.read

        def read_and_mend(register):
            try:
                return read(register)
            finally:
                rig.inject(Fault.NONE)

        with monkeypatch.context() as patch:
            patch.setattr(hand.driver._bus, "read", read_and_mend)
            rig.inject(Fault.CORRUPT_PACKETS)
            hand.connect()
        np.testing.assert_allclose(hand.latest.positions, rig.plant["angles"][HAND], atol=0.1)
        rig.inject(Fault.SILENT_MOTOR)
        with pytest.raises(DeviceError, match="motor 6 does not answer"):
            hand.connect()


def test_a_bad_packet_or_two_are_no_fault_nor_are_more_while_halted(rig, hand):
    for switch, bad in ((hand.enable, 2), (hand.halt, 10)):
        switch()
        rig.inject(Fault.CORRUPT_PACKETS)
        assert [hand.read() for _ in range(bad)] == [None] * bad
        rig.inject(Fault.NONE)
        assert hand.read()


@pytest.mark.parametrize(
    ("model", "words", "current"), [("full", "Take what it holds", 550), ("lite", "has let go", 0)]
)
def test_on_a_bad_voltage_only_a_lite_hand_lets_go(rig, robot, tmp_path, model, words, current):
    plant = create_plant(tmp_path)
    plant["scene"] = 1
    settings = rig.hardware.hand.model_copy(update={"port": str(tmp_path / "hand")})
    command = [sys.executable, "-m", "skillweave_sim.emulators.dynamixel", tmp_path, model]
    with subprocess.Popen(command) as emulator, closing(LeapHand(robot.hand, settings)) as hand:
        try:
            eventually((tmp_path / "hand").exists, timeout_s=30)
            hand.connect()
            hand.enable()
            plant["fault"] = Fault.BAD_VOLTAGE
            with pytest.raises(DeviceError, match=f"motor 6 had a bad supply voltage.*{words}"):
                keep_reading(hand)
            assert plant["hand_current_ma"][6] == current
        finally:
            emulator.kill()


def test_an_overload_hides_from_reads_and_lasts_until_a_reboot(rig, hand):
    hand.enable()
    rig.inject(Fault.OVERLOAD)
    assert len(hand.read().positions) == 16
    rig.inject(Fault.NONE)
    with pytest.raises(DeviceError, match="motor 6 shut down from overload"):
        hand.enable()
    hand.recover()
    assert rig.plant["hand_current_ma"][6] == 0
    hand.enable()
    assert (rig.plant["hand_current_ma"] == 550).all()


def test_the_lite_hand_gets_less_current_and_refuses_more(rig, robot, monkeypatch):
    def currents(asked):
        hand = LeapHand(robot.hand, rig.hardware.hand.model_copy(update={"current_ma": asked}))
        monkeypatch.setattr(hand._bus, "read", lambda _: [registers.LITE_HAND_MODEL] * 16)
        return set(hand._currents().values())

    assert currents(None) == {300} and currents(250) == {250}
    with pytest.raises(DeviceError, match="above 300 mA"):
        currents(550)


def test_a_missing_or_busy_port_is_explained(rig, hand, robot, tmp_path):
    for port in (str(tmp_path / "absent"), rig.hardware.hand.port):
        other = LeapHand(robot.hand, rig.hardware.hand.model_copy(update={"port": port}))
        with closing(other), pytest.raises(DeviceError, match="no other program"):
            other.connect()
