"""Differential inverse kinematics: from the wanted motion of the hand to the arm's next angles."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.kinematics import Kinematics, least_motion
from skillweave_core.robot import Robot

METRES_PER_RAD = 0.25  # what a turn counts for against a shift
VEER_WEIGHT = 30.0  # so that the hand slows down rather than leave its direction
HOMEWARD_PER_METRE = 1.0  # the elbow drifts only while the hand moves
SPEED_SHARE = 0.6  # of the arm's limit, which leaves the limiter room to catch up
RANGE_MARGIN = 0.02  # rad, or its like in metres
# From the workspace box: where the hand slides along it, and how near any motion may come.
SLIDE_MARGIN, STOP_MARGIN = 0.008, 0.003


class WristMover:
    """The hand turns about the middle of its fingertips, as they are at home, or the flange."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._arm = robot.arm_slice
        self._kinematics = Kinematics(robot)
        self._box = robot.workspace_corners
        tool = self._kinematics.tool_pose(robot.home)
        points = self._kinematics.outer_points(robot.home)
        pivot = points[1:].mean(axis=0) if robot.hand.fingers else tool.position
        self._pivot = tool.rotation.T @ (pivot - tool.position)
        margins = np.outer((1, -1), robot.tolerances(arm=RANGE_MARGIN, hand=0))
        self._ranges = (robot.ranges + margins)[:, self._arm]
        self._max_step = SPEED_SHARE * robot.period * robot.max_speeds[self._arm]

    def moved(self, joints: Floats, motion: Floats, speed_scale: float) -> Floats:
        """`joints` a tick later. `motion` (6,) is a shift and a turn in the base frame."""
        points = self._kinematics.outer_points(joints)
        lowest = np.minimum(0, self._box[0] + SLIDE_MARGIN - points.min(axis=0))
        highest = np.maximum(0, self._box[1] - SLIDE_MARGIN - points.max(axis=0))
        wanted = np.concatenate([motion[:3].clip(lowest, highest), METRES_PER_RAD * motion[3:]])
        if np.linalg.norm(wanted) < 1e-6:
            return joints
        reach = speed_scale * self._max_step
        # The Jacobian halfway along the step keeps a long stroke straight.
        halfway = joints + self._step(joints, joints, wanted, reach) / 2
        moved = joints + self._step(joints, halfway, wanted, reach)
        return moved if self.may_go(joints, moved) else joints

    def may_go(self, start: Floats, end: Floats) -> bool:
        """Whether the flange and fingertips stay in the box, or at least get no further out."""
        inner = self._box + ((STOP_MARGIN,), (-STOP_MARGIN,))
        points = self._kinematics.outer_points(np.array([start, end]))
        before, after = np.abs(points - points.clip(*inner))
        return bool((after <= before).all())

    def _step(self, joints: Floats, about: Floats, wanted: Floats, reach: Floats) -> Floats:
        jacobian = self._kinematics.jacobian(about, self._pivot)
        jacobian[3:] *= METRES_PER_RAD

        length, arm = np.linalg.norm(wanted), joints[self._arm]
        along = np.outer(wanted, wanted) / length**2
        weights = along + VEER_WEIGHT * (np.eye(6) - along)
        homeward = HOMEWARD_PER_METRE * length * (self._robot.arm.home - arm)
        lower, upper = self._ranges - arm
        bounds = lower.clip(-reach, 0), upper.clip(0, reach)
        step = np.zeros_like(joints)
        step[self._arm] = least_motion(weights @ jacobian, wanted, homeward, bounds)
        return step
