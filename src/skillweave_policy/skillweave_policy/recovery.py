"""Noticing from observations alone that an attempt has gone wrong, and finding the way back."""

from collections import deque

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.motion import idle_motion
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask
from skillweave_policy.inputs import whereabouts
from skillweave_policy.outcomes import Code, Outcome

STALL_SPAN = 3  # times the idle motion; a stalled policy still fidgets
LEAST_THRESHOLD = 0.25  # demonstrations that all begin in one pose would allow next to nothing


class Attempt:
    """One try at a sub-task. It is shown a frame every `interval_s`."""

    def __init__(self, robot: Robot, subtask: Subtask, interval_s: float, now: float) -> None:
        self.began = self._moved_at = self._seen_at = now
        self._robot = robot
        self._subtask = subtask
        self._resting_at = np.full(len(robot.home), np.inf)
        self._trail = deque[Floats](maxlen=1 + round(subtask.recovery.rewind_s / interval_s))

    def observe(self, frame: Frame) -> None:
        idle, subtask = idle_motion(self._robot), self._subtask
        if (np.abs(frame.joints - self._resting_at) > STALL_SPAN * idle).any():
            self._resting_at, self._moved_at = frame.joints, frame.stamp
            self._trail.append(frame.commands)
        if not subtask.uses_masks or self._shows_object(frame):
            self._seen_at = frame.stamp

    def trouble(self, now: float) -> Outcome | None:
        name, limits = self._subtask.name, self._subtask.recovery
        if now - self._seen_at > limits.lost_s:
            cause = f"no camera has seen the {self._subtask.objects[0]} for {limits.lost_s:g} s"
            return Outcome(Code.OBJECT_LOST, f"{name} lost its object: {cause}.")
        if now - self._moved_at > limits.stall_s:
            cause = f"the robot has hardly moved for {limits.stall_s:g} s"
            return Outcome(Code.STALLED, f"{name} stalled: {cause}.")
        return None

    def way_back(self) -> Floats:
        """The commands (n, joints) of the latest motion, the newest first, without its pauses."""
        return np.array(self._trail)[::-1]

    def _shows_object(self, frame: Frame) -> bool:
        masks = frame.masks[self._subtask.objects[0]]
        return bool(np.isfinite(whereabouts(masks, list(masks)).reshape(-1, 3)[:, 0]).any())


def failed_hand_off(
    subtask: Subtask, successor: str, score: float, threshold: float
) -> Outcome | None:
    threshold = max(threshold, LEAST_THRESHOLD)
    if score <= subtask.recovery.far * threshold:
        return None
    return Outcome(
        Code.HAND_OFF_FAILED,
        f"{subtask.name} ended far from where {successor} was shown to begin: its score is "
        f"{score / threshold:.1f} times the threshold.",
    )
