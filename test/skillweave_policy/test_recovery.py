"""Stalls, lost objects and failed hand-offs: stopping with their cause, or trying again."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from sequencer_bench import Bench
from skillweave_core.task import Recovery, Steering
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.outcomes import Code
from skillweave_policy.policies import Plan
from skillweave_policy.start_states import StartStates

SPEED = 0.3  # rad/s


class Walk(Bench):
    """Its policy turns joint 1 steadily, and gets stuck at `stuck_at` in the first attempts."""

    def __init__(self, robot, stuck_at=np.inf, times_stuck=1, successor_at=0.9, **recovery):
        recovery = Recovery(**{"stall_s": 1, "lost_s": 1} | recovery)
        super().__init__(robot, False, successor_at, recovery)
        self.stuck_at, self.times_stuck = stuck_at, times_stuck

    @property
    def retries(self):
        return [decision.trouble for decision in self.decisions if decision.retry]

    def plan(self, request, _):
        start = request.committed[-1]
        end = self.stuck_at if len(self.retries) < self.times_stuck else np.inf
        chunk = start + np.outer(SPEED / 30 * np.arange(1, 13), np.eye(23)[0])
        chunk[:, 0] = np.minimum(chunk[:, 0], min(end, 0.9))
        return Plan(chunk[None], 2.0 if start[0] < 0.89 else 0.0, {})


def test_an_attempt_that_goes_well_is_left_alone(robot):
    walk = Walk(robot, retries=2)
    walk.run()
    assert walk.sequencer.outcome.message == "Every sub-task ended." and not walk.retries


def test_a_stall_stops_the_robot_where_it_is(robot):
    walk = Walk(robot, stuck_at=0.6)
    walk.run()
    assert walk.sequencer.outcome.code == Code.STALLED
    assert walk.sequencer.outcome.message.startswith("first stalled")
    assert walk.now == pytest.approx(0.6 / SPEED + 1, abs=0.5) and walk.joints[0] == 0.6


def test_a_skill_that_was_held_up_goes_on_from_a_little_way_back(robot):
    walk = Walk(robot, stuck_at=0.6, retries=1, rewind_s=1)
    walk.run()
    assert walk.sequencer.outcome.code == Code.FINISHED
    assert len(walk.retries) == 1 and "tried again from first" in walk.sequencer.outcome.message
    path = np.array(walk.path)
    assert path[np.argmax(path[:, 0] == 0.6) :, 0].min() == pytest.approx(0.3, abs=0.07)
    assert np.abs(np.diff(path[:, 0])).max() <= 1.01 * SPEED / 30
    assert np.ptp(path[:, 1:], axis=0).max() < 1e-9


def test_a_skill_that_ended_badly_goes_back_to_where_it_may_begin(robot):
    walk = Walk(robot, successor_at=-1, retries=1, rewind_s=1)
    walk.run()
    path = np.array(walk.path)[:, 0]
    assert path[np.argmax(path > 0.89) :].min() == pytest.approx(0, abs=0.02)
    assert np.abs(np.diff(path)).max() <= 1.01 * SPEED / 30


def test_a_skill_that_runs_out_of_time_is_tried_again(robot):
    walk = Walk(robot, stuck_at=0.6, retries=1, stall_s=60)
    walk.run()
    assert walk.retries == ["first did not end within its limit of 8 s."]
    assert walk.sequencer.outcome.code == Code.FINISHED


class Drop(Walk):
    """`second` holds the nut at every start, and drops it once. `first` picks it up again."""

    def __init__(self, robot, first_retries=1, obstacle_at=-np.inf):
        super().__init__(robot, retries=1)
        first, second = self.skills
        recovery = first.subtask.recovery.model_copy(update={"retries": first_retries})
        first = replace(first, subtask=first.subtask.model_copy(update={"recovery": recovery}))
        held = mask_locations(self.frame().masks["nut"], list(robot.cameras)).ravel().tolist()
        record = second.record.model_copy(update={"start_views": {"nut": [held] * 9}})
        self.begin([first, replace(second, record=record)])
        self.obstacle_at = obstacle_at

    @property
    def order(self):
        return [name for name, _ in groupby(request.subtask for request in self.requests)]

    def sees_object(self, stamp):
        return self.order != ["first", "second"] or self.sequencer.skill.name == "first"

    def frame(self):
        if not self.retries:
            return super().frame()
        return self.frame_at(self.now, self.joints.clip(min=[self.obstacle_at] + [-9] * 22))

    def plan(self, request, _):
        plan = super().plan(request, _)
        return plan if self.sees_object(request.stamp) else replace(plan, remaining_s=2.0)


def test_what_was_dropped_is_picked_up_by_the_skill_before(robot):
    (drop := Drop(robot)).run()
    assert drop.order == ["first", "second", "first", "second"]
    assert drop.sequencer.outcome.code == Code.FINISHED
    assert np.abs(np.diff(np.array(drop.path)[:, 0])).max() <= 1.01 * SPEED / 30


def test_a_skill_without_retries_is_never_gone_back_into(robot):
    (drop := Drop(robot, first_retries=0)).run()
    outcome = drop.sequencer.outcome
    assert outcome.code == Code.STALLED and "Going back did not help" in outcome.message
    assert drop.order == ["first", "second"] and drop.joints[0] == pytest.approx(0.9)


def test_an_obstacle_ends_the_way_back(robot):
    (drop := Drop(robot, obstacle_at=0.6)).run()
    outcome = drop.sequencer.outcome
    assert outcome.code == Code.CANNOT_FOLLOW and "On the way back" in outcome.message
    assert drop.joints[0] > 0.25


def test_a_covered_camera_leads_to_no_retry(robot):
    walk = Walk(robot, retries=2)
    limits = {"least_detail": {"wrist": 0.01}}
    walk.begin([replace(s, record=s.record.model_copy(update=limits)) for s in walk.skills])
    scene, see = np.random.default_rng(0).integers(255, size=(8, 8, 3), dtype=np.uint8), walk.frame
    walk.frame = lambda: replace(see(), images={"wrist": scene * (walk.now < 1)})
    walk.run()
    assert walk.sequencer.outcome.code == Code.VIEW_BLOCKED and not walk.retries


def test_retries_end_at_their_limit(robot):
    walk = Walk(robot, stuck_at=0.6, times_stuck=9, retries=2)
    walk.run()
    assert walk.sequencer.outcome.code == Code.STALLED and len(walk.retries) == 2


@pytest.mark.parametrize(("hidden_s", "code"), [(0.7, Code.FINISHED), (9, Code.OBJECT_LOST)])
def test_an_object_is_lost_only_once_it_stays_out_of_sight(robot, hidden_s, code):
    walk = Walk(robot)
    walk.sees_object = lambda stamp: not 0.5 < stamp < 0.5 + hidden_s
    walk.run()
    assert walk.sequencer.outcome.code == code


@pytest.mark.parametrize("retries", [0, 1])
def test_a_successor_is_not_started_far_from_its_start_states(robot, retries):
    walk = Walk(robot, successor_at=-1, retries=retries)
    walk.run()
    assert walk.sequencer.outcome.code == Code.HAND_OFF_FAILED and len(walk.retries) == retries
    assert {request.subtask for request in walk.requests} == {"first"}


def test_a_takeover_cuts_the_way_back_short(robot):
    walk = Walk(robot, stuck_at=0.6, retries=1)
    accept = walk.sequencer.accept

    def pause_at_the_retry(plan, now):
        if (decision := accept(plan, now)).retry:
            assert len(walk.sequencer.targets(now).times) > 5
            walk.sequencer.pause()
            walk.sequencer.resume(now)
            assert len(walk.sequencer.targets(now).times) == 0
        return decision

    walk.sequencer.accept = pause_at_the_retry
    walk.run()
    assert walk.retries and (np.diff(np.array(walk.path)[:, 0]) > -1e-9).all()


def test_demonstrations_that_all_begin_in_one_pose_still_allow_a_hand_off(robot):
    starts = StartStates(robot, np.array([robot.home] * 3), Steering())
    assert starts.threshold < 1e-3 and not starts.is_far(0.2, 4) and starts.is_far(2, 4)
