"""What a camera shows over an episode, from a few of its pictures."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import resized
from skillweave_core.messages import Message, decode_image, is_plain_jpeg, seconds, shrink_for
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.robot import Robot

SAMPLE_EVERY_S, SAMPLED_SIDE, THUMBNAIL_SIZE = 0.5, 64, 8
BLACK, WHITE = 12, 250
# A camera that repeats this share of its pictures while the robot moves is slower than it seems.
NOTED_REPEATS, MIN_PICTURES_IN_MOTION = 0.4, 15
SAME_VIEW = 0.5  # levels of 255, between two cameras' thumbnails


@dataclass(frozen=True)
class Look:
    size: tuple[int, int]  # width, height
    thumbnail: Floats  # (8, 8, 3), RGB from 0 to 255, the mean over time


class CameraSampler:
    def __init__(self, topic: str, robot: Robot) -> None:
        self.topic, self.fault = topic, ""
        self._sampled_at, self._size = -math.inf, (0, 0)
        self._sum, self._count = np.zeros((THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)), 0
        self._motion, self._previous = MotionDetector(idle_motion(robot)), np.empty(0, np.uint8)
        self._in_motion = self._repeats = 0

    @property
    def look(self) -> Look:
        return Look(self._size, self._sum / max(1, self._count))

    def add(self, message: Message, joints: Floats) -> None:
        """Take a picture, and the joints as last measured."""
        if self._motion.has_moved(joints):
            self._in_motion += 1
            self._repeats += np.array_equal(message.data, self._previous)
        self._previous, stamp = message.data, seconds(message.header.stamp)
        if abs(stamp - self._sampled_at) < SAMPLE_EVERY_S:
            return
        shrink = shrink_for(self._size, SAMPLED_SIDE) if is_plain_jpeg(message) else 1
        try:
            picture = decode_image(message, shrink=shrink)
        except SkillWeaveError:  # the stream checks name it, or else the reading of its frame
            return
        size = shrink * picture.shape[1], shrink * picture.shape[0]
        if self._count and size != self._size:
            sizes = " to ".join(f"{width} x {height}" for width, height in (self._size, size))
            self.fault = f"{self.topic} changes from {sizes}. Check that one camera publishes it."
        self._sum += resized(picture, THUMBNAIL_SIZE)
        self._sampled_at, self._size, self._count = stamp, size, self._count + 1

    def warnings(self) -> list[str]:
        found, thumbnail = [], self.look.thumbnail
        if thumbnail.max() < BLACK or thumbnail.min() > WHITE:
            found.append(f"{self.topic} shows nothing. Check its lens cap and its exposure.")
        share = self._repeats / max(1, self._in_motion)
        if self._in_motion >= MIN_PICTURES_IN_MOTION and share > NOTED_REPEATS:
            found.append(
                f"{self.topic} repeats {share:.0%} of its pictures while the robot moves. Check "
                "that the camera is as fast as its driver publishes, and that it sees the robot."
            )
        return found


def difference(first: Floats, second: Floats) -> float:
    """Between thumbnails, in levels of 255."""
    return float(np.abs(first - second).mean())


def look_alike_cameras(cameras: list[CameraSampler]) -> list[str]:
    return [
        f"{first.topic} and {second.topic} show the same pictures. Check which device each opens."
        for first, second in combinations(cameras, 2)
        if difference(first.look.thumbnail, second.look.thumbnail) < SAME_VIEW
    ]
