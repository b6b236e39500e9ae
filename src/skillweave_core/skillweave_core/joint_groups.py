"""Whole readings of the arm and of the hand, however JointState messages divide the joints."""

import math
from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.messages import Message, seconds
from skillweave_core.robot import Robot
from skillweave_core.stamps import is_news


def group_stream(topic: str, group: str) -> str:
    return f"{topic} ({group})"


def group_streams(robot: Robot, topic: str) -> dict[str, slice]:
    """The streams on a topic of joints, and the part of a joint vector that each gives."""
    hand = {group_stream(topic, "hand"): robot.hand_slice} if robot.has_hand else {}
    return {group_stream(topic, "arm"): robot.arm_slice} | hand


class JointGroups:
    """Follows one topic. A reading is as old as its oldest joint."""

    def __init__(self, robot: Robot, topic: str) -> None:
        self.topic, self.slices = topic, group_streams(robot, topic)
        self.has_heard_a_message = False
        self._robot = robot
        self._index = {name: index for index, name in enumerate(robot.joint_names)}
        self._angles = robot.home.tolist()
        self._stamps = [-math.inf] * len(self._index)
        self._newest = dict.fromkeys(self.slices, -math.inf)

    @property
    def angles(self) -> Floats:
        """The latest of each joint, or its home if it has not been heard."""
        return np.array(self._angles)

    @property
    def unheard(self) -> list[str]:
        return [name for name, index in self._index.items() if self._stamps[index] == -math.inf]

    def add(self, message: Message) -> Iterator[tuple[str, float, Floats]]:
        """The stream, stamp and angles of each reading that this message completes."""
        stamp, self.has_heard_a_message = seconds(message.header.stamp), True
        for name, angle in zip(message.name, message.position.tolist(), strict=False):
            index = self._index.get(name)
            if index is None or not math.isfinite(angle):
                continue
            if stamp >= self._stamps[index] or is_news(stamp, self._stamps[index], self._robot):
                self._angles[index], self._stamps[index] = angle, stamp
        for stream, joints in self.slices.items():
            if is_news(oldest := min(self._stamps[joints]), self._newest[stream], self._robot):
                self._newest[stream] = oldest
                yield stream, oldest, np.array(self._angles[joints])
