"""Telling rest from motion."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot


def idle_motion(robot: Robot) -> Floats:
    """How far each joint may wander while nobody is demonstrating."""
    return robot.tolerances(arm=0.01, hand=0.05)  # a tracked hand is never quite still


class MotionDetector:
    """Motion is leaving the last resting place by more than `tolerance`, however slowly."""

    def __init__(self, tolerance: Floats) -> None:
        self._tolerance = tolerance
        self._resting_at: Floats | None = None

    def has_moved(self, joints: Floats) -> bool:
        """Take the next joint vector. The first is where the robot rests, and so no motion."""
        if self._resting_at is None:
            self._resting_at = joints
        if moved := bool((np.abs(joints - self._resting_at) > self._tolerance).any()):
            self._resting_at = joints
        return moved
