import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sequencer_bench import Bench
from skillweave_core.task import Steering
from skillweave_policy.handoffs.steering import predicted_endpoints
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.outcomes import Code
from skillweave_policy.start_states import StartStates


@given(st.integers(0, 2**31), st.integers(1, 8))
def test_scores_and_threshold_match_brute_force(robot, seed, neighbours):
    rng = np.random.default_rng(seed)
    starts, queries = robot.home + rng.normal(0, 0.1, (2, 20, 23))
    states = StartStates(robot, starts, Steering(neighbours=neighbours, quantile=0.8))

    def sorted_distances(points):
        offsets = states.normalised(points)[:, None] - states.normalised(starts)
        return np.sort(np.linalg.norm(offsets, axis=2))

    expected = sorted_distances(queries)[:, :neighbours].mean(axis=1)
    np.testing.assert_allclose(states.score(queries), expected)
    left_out = sorted_distances(starts)[:, 1 : neighbours + 1].mean(axis=1)
    assert states.threshold == pytest.approx(np.quantile(left_out, 0.8))


def test_the_score_is_smooth_where_roll_wraps_around(robot):
    states = StartStates(robot, np.array([robot.home] * 3), Steering())
    tilt = 0.01 * np.eye(23)[4]
    left, right = states.score(np.array([robot.home - tilt, robot.home + tilt]))
    assert 0 < left < 0.2 and right == pytest.approx(left, rel=0.05)


def test_the_object_decides_which_start_states_count(robot):
    sides = np.repeat([-1, 1], 10)[:, None]
    starts = robot.home + 0.2 * sides * np.eye(23)[0]
    views = np.array([0.5, 0.5, 0.1, np.nan, np.nan, 0]) + 0.3 * sides * np.eye(6)[0]
    states = StartStates(robot, starts, Steering(), [views])
    for own, other in ((0, -1), (-1, 0)):
        fitting, misplaced = states.score(starts[[own, other]], views[own])
        assert fitting == pytest.approx(0, abs=1e-4) and misplaced > 0.3
    out_of_sight = np.array([np.nan, np.nan, 0] * 2)
    assert 0.3 < states.score(starts[:1], out_of_sight) < np.inf


def test_a_box_is_located_and_an_empty_mask_has_no_place():
    box = np.zeros((64, 64), np.uint8)
    box[8:24, 40:56] = 255
    found = mask_locations({"a": 0 * box, "b": box}, ["b", "a"]).ravel()
    np.testing.assert_allclose(found, [0.75, 0.25, 0.25, np.nan, np.nan, 0], atol=0.01)


def test_pressing_fingers_are_expected_to_stop_short(robot):
    commands = robot.home + 0.1
    endpoint = predicted_endpoints(robot, commands[None], robot.home, commands)[0]
    np.testing.assert_allclose(endpoint, robot.home + robot.per_joint(arm=0.1, hand=0))


def test_steering_ends_a_subtask_among_the_next_ones_start_states(robot):
    bench = Bench(robot)
    handover = bench.run()
    assert bench.decisions[0].score > 3 * handover.threshold
    assert handover.score <= handover.threshold and handover.stamp < 2.5
    assert bench.sequencer.outcome.message == "Every sub-task ended."
    assert {request.candidates for request in bench.requests if request.subtask == "second"} == {1}


@pytest.mark.parametrize("switched_off", [{"steering": False}, {"enabled": False}])
def test_without_steering_the_handover_is_immediate_and_said_to_be_unfamiliar(robot, switched_off):
    bench = Bench(robot, **switched_off)
    handover = bench.run()
    assert handover.stamp < 0.3 and handover.score > handover.threshold
    assert {request.candidates for request in bench.requests} == {1}
    assert "second began with its score above the threshold" in bench.sequencer.outcome.message


def test_steering_starts_with_the_terminal_phase_and_stops_at_the_horizon(robot):
    bench = Bench(robot, successor_at=1.0, horizon_s=1.0)
    handover = bench.run(lambda now: 2.0 if now < 1.9 else 0.0)
    assert handover.stamp == pytest.approx(3.0, abs=0.21)
    steered = [request.stamp for request in bench.requests if request.candidates == 16]
    assert steered[0] == pytest.approx(2.2) and steered[-1] == handover.stamp


@pytest.mark.parametrize(("rule", "ends_at"), [("paper", 0.2), ("finish", 1.0)])
def test_only_the_papers_rule_hands_over_before_the_policy_has_finished(robot, rule, ends_at):
    handover = Bench(robot, successor_at=0, rule=rule).run(lambda now: 0.6 if now < 0.9 else 0.0)
    assert handover.stamp == pytest.approx(ends_at)


def test_one_false_alarm_ends_nothing_and_the_time_limit_stops_the_robot(robot):
    bench = Bench(robot, steering=False)
    assert bench.run(lambda now: 0.0 if 0.9 < now < 1.1 else 2.0) is None
    assert bench.sequencer.outcome.code == Code.TIME_LIMIT
    assert bench.now == pytest.approx(8, abs=0.3)
    assert len(bench.sequencer.targets(bench.now).times) == 0


@pytest.mark.parametrize("delay_ticks", [1, 4])
def test_motion_does_not_depend_on_how_long_plans_take(robot, delay_ticks):
    prompt, delayed = Bench(robot), Bench(robot)
    prompt.run()
    delayed.run(delay_ticks=delay_ticks)
    ticks = len(prompt.path) - 1
    np.testing.assert_allclose(delayed.path[:ticks], prompt.path[:ticks], atol=1e-9)


def test_a_plan_that_comes_far_too_late_is_not_played(robot):
    bench = Bench(robot)
    bench.run(lambda now: 2.0, delay_ticks=20)
    assert np.ptp(bench.path, axis=0).max() == 0
    assert "plans came too late" in bench.sequencer.outcome.message


def test_a_frame_from_before_the_goal_does_not_pull_the_robot_back(robot):
    bench, elsewhere = Bench(robot), robot.home + 0.5
    sequencer = bench.sequencer
    assert sequencer.observe(bench.frame_at(-0.1, robot.home)) is None
    assert len(sequencer.targets(0).times) == 0
    request = sequencer.observe(bench.frame_at(0.02, elsewhere))
    np.testing.assert_array_equal(request.committed, [elsewhere] * 4)


def test_after_a_takeover_nothing_from_before_it_is_played(robot):
    bench, elsewhere = Bench(robot), robot.home + 0.3
    sequencer = bench.sequencer
    sequencer.accept(bench.plan(sequencer.observe(bench.frame()), 2.0), 0.0)
    overtaken = sequencer.observe(bench.frame_at(0.2, robot.home))
    sequencer.pause()
    assert len(sequencer.targets(0.21).times) == 0
    sequencer.resume(0.22)
    assert sequencer.accept(bench.plan(overtaken, 2.0), 0.23) is None
    assert len(sequencer.targets(0.23).times) == 0 and not sequencer.is_driving(0.5)

    sequencer.pause()
    assert sequencer.observe(bench.frame_at(50, elsewhere)) is None
    sequencer.resume(60)
    request = sequencer.observe(bench.frame_at(60.5, elsewhere))
    np.testing.assert_array_equal(request.committed, [elsewhere] * 4)
    assert sequencer.accept(bench.plan(request, 2.0), 60.5) and sequencer.outcome is None


def test_silence_ends_the_task_and_names_its_source(robot):
    blind = Bench(robot)
    blind.sequencer.check_liveness(1.0, "/camera/wrist")
    assert blind.sequencer.outcome.code == Code.STALE_OBSERVATION
    assert "/camera/wrist" in blind.sequencer.outcome.message

    unanswered = Bench(robot)
    for unanswered.now in (0.0, 3.0):
        unanswered.sequencer.observe(unanswered.frame())
    unanswered.sequencer.check_liveness(3.0, "")
    assert unanswered.sequencer.outcome.code == Code.POLICY_FAILED
