"""The bundled nut skills in the twin, when the robot is slow, frozen or badly placed."""

from dataclasses import replace

import numpy as np
import pytest

from bundled import SUBTASKS, nut_agent, nut_env
from skillweave import Code, Frame, Moment
from skillweave.evaluation.rollout import roll_out
from skillweave_policy.monitors.motion import Following
from skillweave_policy.monitors.sight import LostObject


def start(subtask, scene=None, seed=0, speed=1.0):
    agent, env = nut_agent(speed), nut_env(speed)
    agent.reset(seed, [subtask])
    return agent, env, env.reset(seed=seed, options={"subtask": scene or subtask})[0]


def drive(env, observation, target, ticks):
    for _ in range(ticks):
        observation, *_ = env.step(target)
    return observation


def assert_refused(agent, observation, cause):
    np.testing.assert_array_equal(agent.act(observation), observation["commands"])
    assert agent.outcome.code == Code.BAD_START and cause in agent.outcome.message


def test_the_bundled_skills_do_the_task():
    rollouts = [roll_out(nut_env(), nut_agent(), SUBTASKS, seed) for seed in range(4)]
    assert sum(rollout.succeeded and rollout.goal for rollout in rollouts) >= 3


def test_a_slow_robot_takes_the_same_way_in_four_times_as_long():
    paths = []
    for speed in (1.0, 0.25):
        agent, env, observation = start("reach", speed=speed)
        paths.append([])
        while agent.outcome is None:
            paths[-1].append(observation["commands"][:7])
            observation, *_, info = env.step(agent.act(observation))
        assert agent.outcome.code == Code.FINISHED and info["achieved"]["reach"]
    fast, slow = paths[0], paths[1][::4]
    assert len(slow) == pytest.approx(len(fast), abs=7)
    ticks = min(len(fast), len(slow))
    np.testing.assert_allclose(slow[:ticks], fast[:ticks], atol=0.03)
    assert np.ptp(fast, axis=0).max() > 0.15


def test_a_plan_that_runs_ahead_of_the_robot_ends_with_its_own_code():
    rollout = roll_out(nut_env(0.02), nut_agent(), SUBTASKS, seed=0)
    assert rollout.outcome.code == Code.CANNOT_FOLLOW and not rollout.ended


def test_fingers_that_grip_short_of_their_targets_are_still_following(robot):
    def trouble(joints, commands):
        frame = Frame(0, {}, robot.home - joints, robot.home - commands)
        return Following(nut_agent().skill).check_end(Moment(frame, 0, robot.home, None, 0))

    short = robot.per_joint(arm=0, hand=1.1)
    assert trouble(short, 0) is None and trouble(short, short).code == Code.CANNOT_FOLLOW
    assert "joint3 is 0.20 rad" in trouble(0.2 * np.eye(23)[2], 0).message


def test_a_start_with_the_base_turned_away_is_refused_before_any_motion():
    agent, env, observation = start("reach")
    turned = drive(env, observation, observation["commands"] + 0.9 * np.eye(23)[0], ticks=60)
    assert_refused(agent, turned, "joint1 is at 0.9")


@pytest.mark.parametrize("scene", ["reach", "unscrew", "place"])
def test_place_does_not_start_with_an_empty_hand(scene):
    agent, env, observation = start("place", scene)
    if scene == "place":
        env.data.joint("nut").qpos[:3] = (0.6, -0.2, 0.02)
    assert_refused(agent, drive(env, observation, observation["commands"], 9), "place was never")


@pytest.mark.parametrize("subtask", SUBTASKS)
def test_a_robot_that_freezes_in_its_terminal_phase_has_not_finished(subtask):
    agent, env, observation = start(subtask, seed=1)
    while not (agent.decisions and agent.decisions[-1].terminal):
        observation, *_ = env.step(agent.act(observation))
    while agent.outcome is None:
        agent.act(observation)
    assert agent.outcome.code in (Code.STALLED, Code.CANNOT_FOLLOW)
    assert not any(decision.ended for decision in agent.decisions)


@pytest.mark.parametrize(
    ("seen", "lost"), [({"kettle"}, None), ({"button"}, "kettle"), (set(), "button")]
)
def test_what_the_demonstrations_hid_too_is_lost_only_with_all_else(robot, seen, lost):
    skill, objects = nut_agent().skill, ["button", "kettle"]
    record = skill.record.model_copy(update={"objects": objects, "often_hidden": ["button"]})
    masks = {name: {"wrist": np.full((8, 8), 255 * (name in seen), np.uint8)} for name in objects}
    moment = Moment(Frame(0, {}, robot.home, robot.home, masks), 10, robot.home, None, 0)
    trouble = LostObject(replace(skill, record=record)).check_progress(moment, is_terminal=False)
    assert trouble is None if lost is None else f"seen the {lost}" in trouble.message


def covered(observation, camera):
    """With a cloth that lets a little light through."""
    shape = observation["images"][camera].shape
    cloth = np.random.default_rng(0).normal((40, 30, 30), 1, shape).astype(np.uint8)
    return observation | {"images": {**observation["images"], camera: cloth}}


@pytest.mark.parametrize("camera", ["external", "wrist"])
def test_a_covered_camera_is_named_before_any_motion(camera):
    agent, _, observation = start("reach")
    np.testing.assert_array_equal(agent.act(covered(observation, camera)), observation["commands"])
    assert agent.outcome.code == Code.VIEW_BLOCKED and camera in agent.outcome.message


def test_a_camera_may_be_blocked_for_a_moment_but_not_for_a_second():
    agent, env, observation = start("unscrew")
    for ticks, is_covered in ((6, False), (9, True), (12, False), (30, True)):
        assert agent.outcome is None
        for _ in range(ticks):
            seen = covered(observation, "wrist") if is_covered else observation
            observation, *_ = env.step(agent.act(seen))
    assert agent.outcome.code == Code.VIEW_BLOCKED


def test_a_last_skill_whose_object_went_astray_has_not_finished():
    agent, env, observation = start("place")
    while agent.outcome is None:
        if agent.decisions and agent.decisions[-1].terminal:
            env.data.joint("nut").qpos[:3] = (0.6, -0.2, 0.02)
        observation, *_ = env.step(agent.act(observation))
    assert agent.outcome.code == Code.BAD_END and "too little of the nut" in agent.outcome.message
