import numpy as np
import pytest

from skillweave_core.errors import SkillWeaveError
from skillweave_core.targets import JointTargets
from skillweave_hw.commands import Request, obey
from skillweave_hw.gate import Command, Gate, State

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


def test_a_prismatic_joint_moves_to_a_pose_at_centimetres_a_second(gantry):
    gate = Gate(gantry, gantry.home, PERIOD)
    gate.switch(State.ENABLED, gantry.home)
    gate.move_to(np.array([0.05, 0]))
    commands = [gate.step(0) for _ in range(210)]
    assert np.diff(commands, axis=0).max() / PERIOD == pytest.approx(0.025 * np.pi / 2, rel=0.02)
    np.testing.assert_allclose(commands[-1], [0.05, 0], atol=1e-6)


def test_setting_a_scene_rests_the_robot_and_is_no_stop(enabled, robot):
    assert obey(Request(Command.SET_SCENE), enabled, {}) == Command.SET_SCENE
    enabled.set_scene()
    enabled.place(robot.home + 0.01)
    assert (enabled.state, enabled.cause) == (State.SETTING_SCENE, "")
    assert follow(enabled, robot.home + 0.05) == 0
    with pytest.raises(SkillWeaveError, match="being set"):
        obey(Request(Command.ENABLE), enabled, {})
    assert obey(Request(Command.RESUME), enabled, {}) == Command.ENABLE
    assert obey(Request(Command.RESUME_GUIDED), enabled, {}) == Command.GUIDE


@pytest.mark.parametrize("command", [Command.SET_SCENE, Command.RESUME, Command.RESUME_GUIDED])
@pytest.mark.parametrize("is_reset", [False, True])
def test_no_step_of_setting_a_scene_gets_past_a_stop(enabled, robot, command, is_reset):
    enabled.set_scene()
    obey(Request(Command.STOP), enabled, {})
    if is_reset:
        enabled.reset()
    enabled.place(robot.home)
    with pytest.raises(SkillWeaveError, match="stopped"):
        obey(Request(command), enabled, {})
    assert enabled.state == (State.DISABLED if is_reset else State.STOPPED)
