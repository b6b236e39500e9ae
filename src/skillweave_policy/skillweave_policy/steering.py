"""Terminal steering: how familiar a state is to the next policy, and which chunk gets nearest."""

from collections.abc import Sequence

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.task import Steering
from skillweave_policy.inputs import tool_features

# The least spread, in m, rad and widths of the image. What stands still has none of its own.
POSITION_FLOOR, ANGLE_FLOOR, VIEW_FLOOR = 0.01, 0.05, 0.03
NO_VIEW = np.empty(0)


class StartStates:
    """A policy's demonstrated start states, (n, joints) with n >= 2.

    `views` are the `whereabouts` (n, 3 * cameras) of some objects at those starts. Each dimension
    is scaled by its spread. The `_terms` then weigh the same, so that the fingers do not drown the
    wrist by number.
    """

    def __init__(
        self, robot: Robot, states: Floats, settings: Steering, views: Sequence[Floats] = ()
    ) -> None:
        self._robot = robot
        self._kinematics = Kinematics(robot)
        self._states = states
        seen = np.ma.masked_invalid(np.hstack([np.empty((len(states), 0)), *views]))
        # An object that is out of sight has a size of zero, and no place that could count.
        self._usual_view = seen.mean(axis=0).filled(np.nan) if views else np.empty(0)
        features = self._features(states, seen.data)
        terms = self._terms(states, seen.data)
        sizes = [values.shape[1] for values, _ in terms]
        floors = np.repeat([floor for _, floor in terms], sizes)
        weights = 1 / np.sqrt(np.repeat(sizes, sizes) * np.count_nonzero(sizes))
        self._scale = weights / np.maximum(features.std(axis=0), floors)
        self._points = features * self._scale
        self._neighbours = min(settings.neighbours, len(states) - 1)

        # Each start state's own nearest neighbour is itself, which is left out.
        distances = np.sort(self._distances(self._points))
        self.own_scores: Floats = distances[:, 1 : self._neighbours + 1].mean(axis=1)
        self.threshold = settings.threshold or float(
            np.quantile(self.own_scores, settings.quantile)
        )

    def normalised(self, states: Floats, view: Floats = NO_VIEW) -> Floats:
        """States (n, joints), and the objects' whereabouts, in the space of the distances."""
        return np.asarray(self._features(states, view) * self._scale)

    def score(self, states: Floats, view: Floats = NO_VIEW) -> Floats:
        """The mean distance of each state to its nearest start states. Lower is more familiar."""
        distances = np.sort(self._distances(self.normalised(states, view)))
        return np.asarray(distances[:, : self._neighbours].mean(axis=1))

    def nearest(self, states: Floats) -> Floats:
        """For each state, the mean of the start states that its score is measured from."""
        order = self._distances(self.normalised(states)).argsort()
        return np.asarray(self._states[order[:, : self._neighbours]].mean(axis=1))

    def _distances(self, points: Floats) -> Floats:
        own = self._points
        squares = (points**2).sum(axis=1)[:, None] + (own**2).sum(axis=1) - 2 * points @ own.T
        return np.asarray(np.sqrt(squares.clip(min=0)))

    def _features(self, states: Floats, view: Floats) -> Floats:
        return np.hstack([values for values, _ in self._terms(states, view)])

    def _terms(self, states: Floats, view: Floats) -> list[tuple[Floats, float]]:
        """What the score is made of: each term's values (n, any), and their least spread."""
        usual = self._usual_view
        view = np.where(np.isnan(usual), 0, np.where(np.isnan(view), usual, view))
        tools = np.array([tool_features(self._kinematics, state) for state in states])
        return [
            (tools[:, :3], POSITION_FLOOR),
            (tools[:, 3:], ANGLE_FLOOR),
            (states[:, self._robot.arm_slice], ANGLE_FLOOR),
            (states[:, self._robot.hand_slice], ANGLE_FLOOR),
            (np.broadcast_to(view, (len(states), len(usual))), VIEW_FLOOR),
        ]


def predicted_endpoints(robot: Robot, targets: Floats, joints: Floats, commands: Floats) -> Floats:
    """The states that targets (n, joints) should bring about.

    The arm arrives. Fingers that press on something stop as far short as they do now.
    """
    shortfall = (commands - joints) * robot.per_joint(arm=0, hand=1)
    return np.asarray(targets - shortfall)
