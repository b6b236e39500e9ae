"""From the operator's devices to the limiter's commands, without ROS."""

import sys
import time
from collections import deque
from ctypes.util import find_library

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_devices import button_report, cap_report, enumeration, landmarks
from paths import DATA
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices
from skillweave.project import find_config, load_robot
from skillweave_collect.teleop.hand_tracker import HandTracker
from skillweave_collect.teleop.operator import Teleoperator
from skillweave_collect.teleop.retargeting import Retargeter, human_angles
from skillweave_collect.teleop.spacemouse import SpaceMouse
from skillweave_collect.teleop.wrist import WristMover
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import NO_HAND
from skillweave_hw.gate import Gate, State

SETTINGS = Devices(wrist="SpaceMouse", hand_camera="camera").settings(Backend("real"))
FORWARD, DOWN, CENTRED = [1, 0, 0, 0, 0, 0], [0, 0, -1, 0, 0, 0], [0] * 6
UP_KEY, NO_KEY = [0, 0, 1, 0, 0, 0, 0], [0] * 7


class Desk:
    """An operator's station, and a robot that is only its gate."""

    def __init__(self, robot, folder, takes_over=False):
        self.robot, self.now, self.kinematics = robot, 0.0, Kinematics(robot)
        self.retargeter = Retargeter(robot.hand, SETTINGS.fingers, folder / "hand.json")
        self.operator = Teleoperator(robot, SETTINGS, self.retargeter, takes_over)
        self.gate = Gate(robot, robot.home, 1 / 90)
        self.gate.switch(State.ENABLED, robot.home)
        self.run(0.1)

    def run(self, seconds, axes=CENTRED, button=0, hand=None, jog=None):
        """The commands at each tick. Without `axes`, the device is silent."""
        commands = []
        for _ in range(round(seconds * 30)):
            self.operator.hear_robot(self.gate.state == State.ENABLED, 1.0, self.now)
            self.operator.hear_commands(self.gate.limiter.position, self.now)
            if axes is not None:
                self.operator.hear_joy(axes, [button], self.now)
            if jog is not None:
                self.operator.hear_jog(jog, self.now)
            if hand is not None:
                self.retargeter.hear(hand, self.now)
            if (targets := self.operator.step(self.now)) is not None:
                self.gate.submit(targets, self.now)
            for _ in range(3):
                self.now += 1 / 90
                self.gate.step(self.now)
            commands.append(self.gate.limiter.position)
        return np.array(commands)

    def engage(self):
        self.run(0.1, button=1)
        assert self.operator.is_engaged

    def calibrate(self):
        self.run(3.1, hand=landmarks(0))
        self.run(3.1, hand=landmarks(1))

    def points(self):
        return self.kinematics.outer_points(self.gate.limiter.position)


@pytest.fixture
def desk(robot, tmp_path):
    return Desk(robot, tmp_path)


def test_only_a_deliberate_push_with_the_clutch_in_moves_the_wrist(desk, robot):
    start = desk.points()
    assert (desk.run(0.5, FORWARD) == robot.home).all()
    desk.run(0.1, FORWARD, button=1)
    assert "return to the centre" in desk.operator.advice(desk.now)
    desk.run(0.1)
    desk.engage()
    assert (desk.run(0.5, [0.09] * 6) == robot.home).all()
    desk.run(1, FORWARD)
    assert np.ptp(desk.run(1)[6:], axis=0).max() < 1e-3
    np.testing.assert_allclose(desk.points() - start, [(0.15, 0, 0)] * 5, atol=0.003)
    assert desk.gate.state == State.ENABLED


def test_a_silent_device_or_a_stop_takes_the_clutch_out(desk):
    desk.engage()
    desk.run(0.5, FORWARD)
    desk.run(1, axes=None)
    assert np.ptp(desk.run(0.5, FORWARD), axis=0).max() == 0
    desk.run(0.1)
    desk.engage()
    desk.gate.stop("Stop.")
    desk.run(0.1)
    desk.gate.reset()
    desk.gate.switch(State.ENABLED, desk.gate.limiter.position)
    assert np.ptp(desk.run(0.5, FORWARD), axis=0).max() == 0


def test_the_hand_slides_along_the_table_and_leaves_it_at_once(desk, robot):
    desk.engage()
    desk.run(4, DOWN)
    on_table = desk.points()
    assert 0 < on_table[:, 2].min() - robot.workspace.lower[2] < 0.01
    desk.run(0.7, [0, 1, -1, 0, 0, 0])
    desk.run(0.4, [0, 0, 1, 0, 0, 0])
    desk.run(0.3)
    np.testing.assert_allclose((desk.points() - on_table)[0], (0, 0.105, 0.06), atol=0.005)


def test_a_slow_robot_does_not_run_on_after_release(desk):
    desk.gate.limiter.speed_scale = 0.05
    desk.engage()
    before = desk.run(2, FORWARD)[-1]
    assert np.abs(desk.run(3)[-1] - before).max() < 0.05


@settings(max_examples=12)
@given(st.integers(0, 2**31))
def test_at_limits_and_singularities_the_wrist_slows_and_keeps_its_direction(robot, seed):
    rng, kinematics = np.random.default_rng(seed), Kinematics(robot)
    box = robot.workspace.model_copy(update={"lower": (-9,) * 3, "upper": (9,) * 3})
    mover = WristMover(robot.model_copy(update={"workspace": box}))
    direction = rng.normal(size=3)
    direction /= np.linalg.norm(direction)
    path = [robot.home]
    for _ in range(90):
        path.append(mover.moved(path[-1], np.append(0.012 * direction, np.zeros(3)), 1.0))
    assert (np.clip(path, *robot.ranges) == path).all()
    assert np.abs(np.diff(path, axis=0)).max() <= robot.arm.max_speed * robot.period
    travel = kinematics.tool_pose(path[-1]).position - kinematics.tool_pose(path[0]).position
    assert travel @ direction > 0.05
    assert np.linalg.norm(np.cross(travel, direction)) < 0.02


@given(
    st.floats(0, 1), st.floats(-0.4, 0.4), st.sampled_from(["left", "right"]), st.integers(0, 99)
)
def test_human_angles_do_not_depend_on_the_view_or_the_side(curl, spread, side, seed):
    angles = human_angles(landmarks(curl, spread, side, seed), side)
    expected = {"index_spread": spread, "index_mcp": 1.2 * curl, "ring_pip": 1.2 * curl}
    expected |= {"thumb_opposition": 0.3 + 1.3 * curl, "middle_spread": 0}
    assert {name: angles[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_the_fingers_follow_a_calibrated_hand_and_hold_when_it_is_lost(desk, robot, tmp_path):
    index_mcp = robot.joint_names.index("if_mcp")
    desk.engage()
    assert (desk.run(7, hand=landmarks(0)) == robot.home).all()
    assert "hardly bent" in desk.operator.advice(desk.now)
    desk.operator.calibrate()
    desk.engage()
    desk.calibrate()
    assert (desk.run(1, hand=landmarks(1)) == robot.home).all()

    later = Desk(robot, tmp_path)
    later.engage()
    assert later.run(1.5, hand=landmarks(0.5))[-1, index_mcp] == pytest.approx(0.8, abs=0.01)
    assert np.ptp(later.run(1, hand=np.zeros((21, 3))), axis=0).max() < 1e-3
    found_again = later.run(1.5, hand=landmarks(0, seed=1))[:, index_mcp]
    assert np.abs(np.diff(found_again)).max() * 30 < 2 and abs(found_again[-1]) < 0.01
    index_tip = later.points()[1]
    later.run(1, hand=landmarks(0, spread=0.3))
    assert (later.points()[1] - index_tip)[1] > 0.02  # towards the thumb


def test_a_trembling_hand_is_smoothed(desk):
    desk.calibrate()
    desk.run(1, hand=landmarks(0.5))
    goals, curls = [], np.random.default_rng(0).normal(0.5, 0.01, 100)
    for curl in curls:
        desk.run(1 / 30, hand=landmarks(curl))
        goals.append(desk.retargeter.goal(desk.now)[0])
    assert np.std(goals) < 0.6 * np.std(1.6 * curls)


@pytest.mark.skipif(not find_library("hidapi-hidraw"), reason="It needs libhidapi-hidraw0.")
def test_a_spacemouse_gives_its_newest_report_in_the_robots_frame(monkeypatch):
    import easyhid

    queue = deque([cap_report(down=350)] * 60 + [button_report(1), button_report(0)])
    queue.append(cap_report(right=175, towards_user=-500))

    def next_report():
        if isinstance(report := queue.popleft() if queue else b"", Exception):
            raise report
        return report

    monkeypatch.setattr("pyspacemouse.api.Enumeration", enumeration(next_report))
    device = SpaceMouse()
    axes, buttons = device.read()
    assert (axes, sum(buttons)) == ([1, -0.5, 0, 0, 0, 0], 1)
    assert buttons[0] == 1
    time.sleep(0.3)
    assert not any(device.read()[0])
    queue.extend([easyhid.HIDException(), cap_report(down=350)])
    with pytest.raises(SkillWeaveError, match="is gone"):
        device.read()
    assert device.read()[0][2] == -1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("stop: escape", "stop: q", "must include escape"),
        ("take: space", "take: spcae", "is no key"),
        ("take: space", "take: [space, W]", "w repeats"),
        ("heading: null", "heading: 180", "wrist.heading"),
    ],
)
def test_slips_in_the_teleoperation_file_are_refused(tmp_path, old, new, cause):
    (tmp_path / "mine.yaml").write_text(
        find_config("teleop", "default").read_text().replace(old, new)
    )
    with pytest.raises(SkillWeaveError, match=cause):
        Devices(str(tmp_path / "mine.yaml")).settings(Backend())


@pytest.mark.parametrize(("content", "cause"), [(None, "is missing"), (b"<html>", "is not")])
def test_without_mediapipes_model_the_download_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "hand.task").write_bytes(content)
    with pytest.raises(SkillWeaveError, match=f"{cause}.*curl"):
        HandTracker(SETTINGS.fingers.model_copy(update={"model": str(tmp_path / "hand.task")}))


def test_beside_a_task_the_robot_is_the_operators_only_while_it_says_that_it_is_paused(
    robot, tmp_path
):
    desk = Desk(robot, tmp_path, takes_over=True)

    def jog_moves_it():
        desk.run(0.5)
        desk.operator.hear_jog([0, 0, 1, 0, 0, 0, 0], desk.now)
        return np.ptp(desk.run(0.2), axis=0).max() > 0.005

    assert not jog_moves_it()
    desk.operator.hear_task(True, desk.now)
    assert jog_moves_it()
    desk.run(0.5)
    assert not jog_moves_it()


def test_a_key_from_just_before_the_pause_does_not_drive_after_it(robot, tmp_path):
    desk = Desk(robot, tmp_path, takes_over=True)
    desk.run(0.2, jog=UP_KEY)
    desk.operator.hear_task(True, desk.now)
    assert (desk.run(0.5) == robot.home).all()


def test_a_key_held_through_a_stop_drives_only_when_pressed_again(desk):
    desk.run(0.3, jog=UP_KEY)
    desk.gate.stop("Stop.")
    desk.run(0.3, jog=UP_KEY)
    desk.gate.reset()
    desk.gate.switch(State.ENABLED, desk.gate.limiter.position)
    assert not np.ptp(desk.run(2, jog=UP_KEY), axis=0).any()
    assert "press it again" in desk.operator.advice(desk.now)
    desk.run(0.1, jog=NO_KEY)
    assert np.ptp(desk.run(0.3, jog=UP_KEY), axis=0).max() > 0.02


@pytest.mark.parametrize("rate_hz", [2, 100])
def test_an_arm_without_a_hand_is_driven_at_the_same_speed_at_any_rate(robot, tmp_path, rate_hz):
    arm = robot.model_copy(update={"hand": NO_HAND, "rate_hz": rate_hz})
    Devices().settings(Backend()).require_fit(arm)
    desk = Desk(arm, tmp_path)
    start = desk.points()
    desk.run(1, jog=[0, 0, 1, 0, 0, 0, 1])
    desk.run(0.5, jog=NO_KEY)
    np.testing.assert_allclose(desk.points() - start, [(0, 0, 0.15)], atol=0.003)


def test_teleoperation_says_that_it_needs_kinematics(gantry):
    with pytest.raises(SkillWeaveError, match="Teleoperation needs kinematics"):
        SETTINGS.require_fit(gantry)


def test_the_first_key_press_waits_for_no_import(robot, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "scipy.optimize", raising=False)
    desk = Desk(robot, tmp_path)
    loaded = set(sys.modules)
    assert np.ptp(desk.run(0.2, jog=UP_KEY), axis=0).any()
    assert set(sys.modules) == loaded


def test_a_gripper_needs_no_teleoperation_file():
    robot = load_robot(str(DATA / "six_joints.yaml"))
    (settings := Devices().settings(Backend(), robot)).require_fit(robot)
    (joint,), (home,) = robot.hand.joints, robot.hand.home
    assert abs(settings.fingers.grip[joint.name] - home) >= np.ptp(joint.range) / 2
