"""Terminal steering: how familiar a state is to the next policy, and which chunk gets nearest."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.task import Steering
from skillweave_policy.inputs import tool_features

POSITION_FLOOR, ANGLE_FLOOR = 0.01, 0.05  # m and rad; idle joints have no spread of their own


class StartStates:
    """A policy's demonstrated start states, (n, joints) with n >= 2.

    Each dimension is scaled by its spread. Wrist position, wrist rotation, arm and hand then weigh
    the same, so that the fingers do not drown the wrist by number.
    """

    def __init__(self, robot: Robot, states: Floats, settings: Steering) -> None:
        from sklearn.neighbors import KDTree  # slow to import, and policy servers need none

        self._kinematics = Kinematics(robot)
        self._states = states
        features = self._features(states)
        sizes = np.array([3, 6, len(robot.arm.joints), len(robot.hand.joints)])
        floors = np.repeat([POSITION_FLOOR, ANGLE_FLOOR, ANGLE_FLOOR, ANGLE_FLOOR], sizes)
        weights = np.repeat(1 / np.sqrt(sizes * len(sizes)), sizes)
        self._scale = weights / np.maximum(features.std(axis=0), floors)
        self._tree = KDTree(features * self._scale)
        self._neighbours = min(settings.neighbours, len(states) - 1)

        # Each start state's own nearest neighbour is itself, which is left out.
        distances, _ = self._tree.query(self.normalised(states), self._neighbours + 1)
        self.own_scores: Floats = distances[:, 1:].mean(axis=1)
        self.threshold = settings.threshold or float(
            np.quantile(self.own_scores, settings.quantile)
        )

    def normalised(self, states: Floats) -> Floats:
        """States (n, joints) in the space where distances are measured."""
        return np.asarray(self._features(states) * self._scale)

    def score(self, states: Floats) -> Floats:
        """The mean distance of each state to its nearest start states. Lower is more familiar."""
        distances, _ = self._tree.query(self.normalised(states), self._neighbours)
        return np.asarray(distances.mean(axis=1))

    def nearest(self, states: Floats) -> Floats:
        """For each state, the mean of the start states that its score is measured from."""
        _, indices = self._tree.query(self.normalised(states), self._neighbours)
        return np.asarray(self._states[indices].mean(axis=1))

    def _features(self, states: Floats) -> Floats:
        return np.hstack([[tool_features(self._kinematics, state) for state in states], states])


def predicted_endpoints(robot: Robot, targets: Floats, joints: Floats, commands: Floats) -> Floats:
    """The states that targets (n, joints) should bring about.

    The arm arrives. Fingers that press on something stop as far short as they do now.
    """
    shortfall = (commands - joints) * robot.per_joint(arm=0, hand=1)
    return np.asarray(targets - shortfall)
