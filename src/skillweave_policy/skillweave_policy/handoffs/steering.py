"""Hand-offs that score a state by its distance to the successor's start states."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_policy.handoffs import Choice
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill
from skillweave_policy.start_states import LEAST_THRESHOLD, StartStates


class Steering:
    """Plays the candidate that ends nearest, and hands over once it is finished and near enough."""

    def __init__(self, skill: Skill, successor: Skill) -> None:
        self._skill, self._successor = skill, successor
        settings, starts = skill.subtask.steering, successor.record
        # Only an object that a policy is given has masks in the frames.
        handled = dict.fromkeys(skill.record.objects + starts.objects if settings.objects else ())
        self._objects = [name for name in handled if name in starts.start_views]
        views = [np.array(starts.start_views[name], float) for name in self._objects]
        self._starts = StartStates(skill.robot, np.array(starts.start_states), settings, views)

    @property
    def candidates(self) -> int:
        return self._skill.subtask.steering.candidates

    def choose(self, frame: Frame, chunks: Floats, has_finished: bool) -> Choice:
        robot, threshold = self._skill.robot, self._starts.threshold
        targets = chunks[:, self._skill.timing.replan_ticks - 1]
        endpoints = predicted_endpoints(robot, targets, frame.joints, frame.commands)
        views = [mask_locations(frame.masks[name], list(robot.cameras)) for name in self._objects]
        scores = self._starts.score(np.vstack([frame.joints, endpoints]), np.ravel(views))
        score, candidate_scores = float(scores[0]), scores[1:]
        is_ready = self._is_ready(has_finished, is_familiar=score <= threshold)
        best = chunks[candidate_scores.argmin()]
        return Choice(best, is_ready, self._objection(score), score, threshold, candidate_scores)

    def _is_ready(self, has_finished: bool, is_familiar: bool) -> bool:
        return has_finished and is_familiar

    def _objection(self, score: float) -> Outcome | None:
        recovery = self._skill.subtask.recovery
        if not (recovery.enabled and self._starts.is_far(score, recovery.far)):
            return None
        return Outcome(
            Code.HAND_OFF_FAILED,
            f"{self._skill.name} ended far from where {self._successor.name} was shown to begin: "
            f"its score is {score / max(self._starts.threshold, LEAST_THRESHOLD):.1f} times the "
            "threshold.",
        )


class PaperSteering(Steering):
    """As published: it hands over on the score alone."""

    def _is_ready(self, has_finished: bool, is_familiar: bool) -> bool:
        return is_familiar


class Naive(Steering):
    """One candidate, and the score delays nothing."""

    @property
    def candidates(self) -> int:
        return 1

    def _is_ready(self, has_finished: bool, is_familiar: bool) -> bool:
        return has_finished


def predicted_endpoints(robot: Robot, targets: Floats, joints: Floats, commands: Floats) -> Floats:
    """The states that targets (n, joints) should bring about.

    The arm arrives. Fingers that press on something stop as far short as they do now.
    """
    shortfall = (commands - joints) * robot.per_joint(arm=0, hand=1)
    return np.asarray(targets - shortfall)
