import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.targets import JointTargets
from skillweave_hw.follower import TargetFollower
from skillweave_hw.limiter import Limiter

PERIOD = 0.01


def distance_outside(robot, commands):
    kinematics = Kinematics(robot)
    points = np.array([kinematics.outer_points(command) for command in commands])
    return np.abs(points - points.clip(robot.workspace.lower, robot.workspace.upper)).max()


@given(st.integers(0, 2**31), st.sampled_from([0.1, 1, 10, 1e9]), st.sampled_from([0.25, 1]))
def test_no_targets_get_past_the_limits(robot, seed, wildness, scale):
    rng = np.random.default_rng(seed)
    limiter = Limiter(robot, robot.home, PERIOD)
    limiter.speed_scale = scale
    commands = [robot.home] * 2
    for _ in range(8):
        target = robot.home + rng.normal(0, wildness, 23)
        commands += [limiter.step(target) for _ in range(rng.integers(1, 100))]

    speeds = np.diff(commands, axis=0) / PERIOD
    accelerations = np.diff(speeds, axis=0) / PERIOD
    arm, hand = robot.arm, robot.hand
    assert (np.abs(speeds) <= scale * robot.per_joint(arm.max_speed, hand.max_speed) + 1e-6).all()
    most = robot.per_joint(arm.max_acceleration, hand.max_acceleration)
    assert (np.abs(accelerations) <= most + 1e-6).all()
    np.testing.assert_allclose(np.clip(commands, *robot.ranges), commands, atol=1e-9)
    assert distance_outside(robot, commands) < 1e-6
    kinematics = Kinematics(robot)
    flange = [kinematics.tool_pose(command).position for command in commands]
    tool_speed = np.linalg.norm(np.diff(flange, axis=0), axis=1).max() / PERIOD
    assert tool_speed <= scale * robot.max_tool_speed + 1e-6


def test_a_harmless_target_is_reached_exactly(robot):
    limiter, target = Limiter(robot, robot.home, PERIOD), robot.home + 0.1
    commands = np.array([limiter.step(target) for _ in range(100)])
    np.testing.assert_allclose(commands[-1], target, atol=1e-9)
    assert (commands <= target + 1e-9).all()


def test_a_robot_outside_the_workspace_can_come_back(robot):
    too_low = robot.home.copy()
    too_low[1] += 0.9
    assert distance_outside(robot, [too_low]) > 0.01
    limiter = Limiter(robot, too_low, PERIOD)
    commands = [limiter.step(robot.home) for _ in range(300)]
    np.testing.assert_allclose(commands[-1], robot.home, atol=1e-6)


@pytest.mark.parametrize("speed", [0.1, 1.4])
def test_the_robot_stands_still_200_ms_after_its_source_falls_silent(robot, speed):
    follower, commands = TargetFollower(robot, robot.home, PERIOD), []
    turn = speed * np.eye(23)[6]
    path = JointTargets(np.array([0, 3.0]), np.array([robot.home, robot.home + 3 * turn]))
    for step in range(100):
        if step <= 48 and step % 4 == 0:
            follower.submit(path, now=step * PERIOD)
        commands.append(follower.step((step + 1) * PERIOD))
    speeds = np.abs(np.diff(commands, axis=0)).max(axis=1) / PERIOD
    np.testing.assert_allclose(speeds[40:48], speed, rtol=0.1)
    assert not speeds[48 + 19 :].any()


def test_late_targets_are_dropped(robot):
    follower = TargetFollower(robot, robot.home, PERIOD)
    follower.submit(JointTargets.single(0.9, robot.home + 0.5), now=1)
    np.testing.assert_array_equal(follower.step(1 + PERIOD), robot.home)


@pytest.mark.parametrize(
    ("times", "positions", "cause"),
    [
        ([1], [[np.nan] * 23], "NaN"),
        ([np.inf], [[0] * 23], "infinity"),
        ([1], [[0] * 22], "23 positions"),
        ([2, 1], [[0] * 23] * 2, "increase"),
    ],
)
def test_malformed_targets_are_rejected(robot, times, positions, cause):
    follower = TargetFollower(robot, robot.home, PERIOD)
    with pytest.raises(SkillWeaveError, match=cause):
        follower.submit(JointTargets(np.array(times), np.array(positions)), now=0)
    np.testing.assert_array_equal(follower.step(PERIOD), robot.home)


@pytest.mark.parametrize("turns", [(1, 0, 0), (1, -0.3, 1)])
def test_excess_tool_speed_is_scaled_away_smoothly(robot, turns):
    limiter = Limiter(robot.model_copy(update={"max_tool_speed": 0.1}), robot.home, PERIOD)
    target = robot.home + np.pad(turns, (0, 20))
    commands = np.array([limiter.step(target) for _ in range(70)])[20:]
    kinematics = Kinematics(robot)
    flange = [kinematics.tool_pose(command).position for command in commands]
    tool_speeds = np.linalg.norm(np.diff(flange, axis=0), axis=1) / PERIOD
    assert 0.095 < tool_speeds.min() <= tool_speeds.max() <= 0.1
    assert np.abs(np.diff(commands, n=2, axis=0)).max() / PERIOD < 0.01


@pytest.mark.parametrize("rate_hz", [2, 10, 200])
def test_each_joint_of_a_bare_gantry_reaches_its_own_speed_at_any_rate(gantry, rate_hz):
    robot = gantry.model_copy(update={"rate_hz": rate_hz})
    period, commands = robot.period / 3, [robot.home]
    follower = TargetFollower(robot, robot.home, period)
    for step in range(6 * rate_hz):
        if step % 3 == 0:
            follower.submit(JointTargets.single((step + 3) * period, np.ones(2)), step * period)
        commands.append(follower.step((step + 1) * period))
    speeds = np.diff(commands, axis=0)[3 * rate_hz :] / period
    np.testing.assert_allclose(speeds, np.broadcast_to([0.2, 0.05], speeds.shape))
