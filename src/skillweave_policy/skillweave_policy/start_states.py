"""How familiar a state is to a skill: its distance to those in which demonstrations began."""

from collections.abc import Sequence

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_core.task import Steering
from skillweave_policy.inputs import optional_kinematics, tool_features

# The least spread, in m, rad and widths of the image. What stands still has none of its own.
POSITION_FLOOR, ANGLE_FLOOR, VIEW_FLOOR = 0.01, 0.05, 0.03
LEAST_THRESHOLD = 0.25  # demonstrations that all begin in one pose would allow next to nothing
MOST_BLAMED = 4
NO_VIEW = np.empty(0)


class StartStates:
    """A skill's demonstrated start states, (n, joints) with n >= 2.

    `views` are the `mask_locations` (n, 3 * cameras) of some objects at those starts. Each
    dimension is scaled by its spread. The `_terms` then weigh the same, so that the fingers do not
    drown the wrist by number.
    """

    def __init__(
        self, robot: Robot, states: Floats, settings: Steering, views: Sequence[Floats] = ()
    ) -> None:
        self._robot = robot
        self._kinematics = optional_kinematics(robot)
        self._states = states
        self._joint_floors = robot.tolerances(ANGLE_FLOOR, ANGLE_FLOOR)
        self._spreads: Floats = np.maximum(states.std(axis=0), self._joint_floors)
        seen = np.ma.masked_invalid(np.hstack([np.empty((len(states), 0)), *views]))
        # An object that is out of sight has a size of zero, and no place that could count.
        self._usual_view = seen.mean(axis=0).filled(np.nan) if views else np.empty(0)
        features = self._features(states, seen.data)
        terms = self._terms(states, seen.data)
        sizes = [values.shape[1] for values, _ in terms]
        floors = np.concatenate([np.broadcast_to(floor, v.shape[1]) for v, floor in terms])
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
        """States (n, joints), and the objects' locations, in the space of the distances."""
        return np.asarray(self._features(states, view) * self._scale)

    def score(self, states: Floats, view: Floats = NO_VIEW) -> Floats:
        """The mean distance of each state to its nearest start states. Lower is more familiar."""
        distances = np.sort(self._distances(self.normalised(states, view)))
        return np.asarray(distances[:, : self._neighbours].mean(axis=1))

    def is_far(self, score: float, factor: float) -> bool:
        """Whether it is more than `factor` times the threshold."""
        return score > factor * max(self.threshold, LEAST_THRESHOLD)

    def nearest(self, states: Floats) -> Floats:
        """For each state, the mean of the start states that its score is measured from."""
        order = self._distances(self.normalised(states)).argsort()
        return np.asarray(self._states[order[:, : self._neighbours]].mean(axis=1))

    def most_unlike(self, offsets: Floats) -> list[int]:
        """The joints most to blame for these offsets (n, joints) from the nearest starts."""
        misfit = np.sqrt(np.square(offsets / self._spreads).mean(axis=0))
        return [j for j in np.argsort(-misfit)[:MOST_BLAMED] if misfit[j] > misfit.max() / 2]

    def _distances(self, points: Floats) -> Floats:
        own = self._points
        squares = (points**2).sum(axis=1)[:, None] + (own**2).sum(axis=1) - 2 * points @ own.T
        return np.asarray(np.sqrt(squares.clip(min=0)))

    def _features(self, states: Floats, view: Floats) -> Floats:
        return np.hstack([values for values, _ in self._terms(states, view)])

    def _terms(self, states: Floats, view: Floats) -> list[tuple[Floats, Floats | float]]:
        """What the score is made of: each term's values (n, any), and their least spread."""
        usual, arm, hand = self._usual_view, self._robot.arm_slice, self._robot.hand_slice
        view = np.where(np.isnan(usual), 0, np.where(np.isnan(view), usual, view))
        tools = np.array([tool_features(self._kinematics, state) for state in states])
        return [
            (tools[:, :3], POSITION_FLOOR),
            (tools[:, 3:], ANGLE_FLOOR),
            (states[:, arm], self._joint_floors[arm]),
            (states[:, hand], self._joint_floors[hand]),
            (np.broadcast_to(view, (len(states), len(usual))), VIEW_FLOOR),
        ]
