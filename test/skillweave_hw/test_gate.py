import numpy as np
import pytest

from skillweave_core.errors import SkillWeaveError
from skillweave_core.targets import JointTargets
from skillweave_hw.gate import Gate, State

PERIOD = 0.01


def follow(gate, target, seconds=0.5):
    """How far the commands move while a live source asks for this target."""
    start = gate.limiter.position
    for now in np.arange(0, seconds, PERIOD):
        gate.submit(JointTargets.single(now + PERIOD, target), now)
        gate.step(now + PERIOD)
    return np.abs(gate.limiter.position - start).max()


@pytest.fixture
def enabled(robot):
    gate = Gate(robot, robot.home, PERIOD)
    gate.switch(State.ENABLED, robot.home)
    return gate


def test_only_an_explicit_enable_lets_the_robot_move(robot):
    gate, target = Gate(robot, robot.home, PERIOD), robot.home + 0.05
    assert follow(gate, target) == 0
    gate.stop("First.")
    gate.stop("Second.")
    with pytest.raises(SkillWeaveError, match=r"First\. Reset it"):
        gate.switch(State.ENABLED, robot.home)
    gate.reset()
    assert follow(gate, target) == 0
    gate.switch(State.ENABLED, robot.home)
    assert follow(gate, target) == pytest.approx(0.05)


def test_a_nan_target_latches_a_stop(enabled, robot):
    follow(enabled, np.full(23, np.nan))
    assert enabled.state == State.STOPPED and "NaN" in enabled.cause
    assert follow(enabled, robot.home + 0.05) == 0


@pytest.mark.parametrize(("farewell", "state"), [(False, State.STOPPED), (True, State.ENABLED)])
def test_silence_stops_the_robot_only_in_mid_chunk(enabled, robot, farewell, state):
    chunk = JointTargets.single(0.5, robot.home + 0.1)
    enabled.submit(chunk, 0)
    if farewell:
        enabled.submit(chunk.after(np.inf), 0)
    for now in np.arange(0, 1, PERIOD):
        enabled.step(now)
    assert enabled.state == state


def test_a_move_to_a_pose_is_slow_and_ignores_targets(enabled, robot):
    pose = robot.home + 0.3 * np.eye(23)[0]
    enabled.move_to(pose)
    assert 0 < follow(enabled, robot.home - 1) < 0.4 * 0.5
    commands = [enabled.step(0) for _ in range(100)]
    assert np.abs(np.diff(commands, axis=0)).max() / PERIOD < 0.4
    np.testing.assert_allclose(commands[-1], pose, atol=1e-6)
    assert enabled.state == State.ENABLED


def test_a_pose_in_the_table_is_not_reached(enabled, robot):
    enabled.move_to(robot.home + 0.9 * np.eye(23)[1])
    for _ in range(700):
        enabled.step(0)
    assert "workspace" in enabled.cause


@pytest.mark.parametrize(("farewell", "state"), [(False, State.STOPPED), (True, State.ENABLED)])
def test_a_second_source_stops_the_robot_unless_the_first_has_let_go(
    enabled, robot, farewell, state
):
    chunk = JointTargets.single(0.5, robot.home + 0.1)
    enabled.submit(chunk, 0, "sequencer")
    if farewell:
        enabled.submit(chunk.after(np.inf), 0, "sequencer")
    enabled.submit(JointTargets.single(0.5, robot.home - 0.1), 0.01, "teleop")
    assert enabled.state == state
    assert farewell or "'sequencer' and 'teleop'" in enabled.cause
