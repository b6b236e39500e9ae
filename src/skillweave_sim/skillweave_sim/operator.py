"""A scripted person's motor habits: smooth strokes, a pace of their own, and an unsteady hand."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats
from skillweave_core.kinematics import Kinematics, Pose
from skillweave_core.robot import Robot

PALM_DOWN = Rotation.from_euler("x", np.pi)  # the tool's rotation when the fingers point along +x
SWAY_TIME_S = 0.6


@dataclass(frozen=True)
class Grip:
    """Steers a point between the fingers, given in the tool frame in metres.

    A grip pose is (6,): that point in the base frame, then a rotation vector away from palm down.
    """

    kinematics: Kinematics
    point: Floats

    def pose(self, joints: Floats) -> Floats:
        tool = self.kinematics.tool_pose(joints)
        tilt = Rotation.from_matrix(tool.rotation) * PALM_DOWN.inv()
        return np.concatenate([tool.position + tool.rotation @ self.point, tilt.as_rotvec()])

    def solve(self, joints: Floats, pose: Floats, iterations: int = 2) -> Floats:
        """`joints`, with the arm moved to a grip pose."""
        rotation = (Rotation.from_rotvec(pose[3:]) * PALM_DOWN).as_matrix()
        tool = Pose(pose[:3] - rotation @ self.point, rotation)
        return self.kinematics.move_tool(joints, tool, iterations)


class Operator:
    """Holds what a person means to do, `pose` and `fingers`, and turns it into joint vectors."""

    def __init__(
        self, robot: Robot, grip: Grip, start: Floats, rng: np.random.Generator, sway: float
    ) -> None:
        """`sway` is the standard deviation, in metres, of the hand's slow wandering."""
        self.rng = rng
        self.pose = grip.pose(start)
        self.fingers = start[robot.hand_slice].copy()
        self.period = robot.period
        self.pace = rng.uniform(0.85, 1.2)
        self._hand = robot.hand_slice
        self._grip = grip
        self._joints = start.copy()
        self._sway_size = np.concatenate([[sway] * 3, [0.015] * 3, [0.01] * len(self.fingers)])
        self._drift = np.zeros_like(self._sway_size)
        self._sway = np.zeros_like(self._sway_size)

    def intent(self) -> Floats:
        """The joint vector for the next tick."""
        decay = self.period / SWAY_TIME_S
        self._drift += np.sqrt(2 * decay) * self.rng.normal(size=len(self._drift))
        self._drift *= 1 - decay
        self._sway += 0.2 * (self._sway_size * self._drift - self._sway)
        error = self._sway + self._tremor()
        self._joints[self._hand] = self.fingers + error[6:]
        self._joints = self._grip.solve(self._joints, self.pose + error[:6])
        return self._joints.copy()

    def _tremor(self) -> Floats:
        """This tick's quick error in the grip pose, then in the fingers."""
        return np.zeros_like(self._sway)

    def move(
        self, seconds: float, pose: Floats | None = None, fingers: Floats | None = None
    ) -> Iterator[Floats]:
        """One eased stroke of about this length. With no goal, a pause."""
        ticks = max(1, round(seconds * self.rng.uniform(0.9, 1.1) / self.pace / self.period))
        pose_change = 0 if pose is None else pose - self.pose
        finger_change = 0 if fingers is None else fingers - self.fingers
        for share in np.diff(-np.cos(np.linspace(0, np.pi, ticks + 1))) / 2:
            self.pose = self.pose + share * pose_change
            self.fingers = self.fingers + share * finger_change
            yield self.intent()

    def home_in(
        self, goal: Floats, fingers: Floats, speed: float, tolerance: float, clearance: float = 0
    ) -> Iterator[Floats]:
        """Steer to a grip pose by eye, at up to `speed` m/s, until within `tolerance` metres.

        The aim starts off and improves, and the hand rides up to `clearance` metres high while it
        is still far to the side.
        """
        misjudged = self.rng.normal(size=3) * np.linalg.norm(goal[:3] - self.pose[:3]) * 0.25
        misjudged[2] = abs(misjudged[2]) / 2
        velocity = np.zeros(6)
        while np.linalg.norm(goal[:3] - self.pose[:3]) > tolerance:
            rate = 3.5 * self.pace
            misjudged *= 1 - 3 * self.period
            error = goal - self.pose
            error[2] += min(clearance, 0.8 * np.linalg.norm(error[:2]))
            error[:3] += misjudged
            wanted = rate * error
            wanted /= max(1.0, np.linalg.norm(wanted[:3]) / (speed * self.pace))
            velocity += 0.3 * (wanted - velocity)
            self.pose = self.pose + velocity * self.period
            self.fingers = self.fingers + rate * self.period * (fingers - self.fingers)
            yield self.intent()
