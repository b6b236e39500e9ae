"""The one path from raw messages to time-aligned frames, for bags and live topics alike."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.messages import (
    JOINT_STATE,
    Message,
    decode_image,
    image_type,
    joint_positions,
    seconds,
)
from skillweave_core.robot import Robot

TOLERANCE_PERIODS = 0.6  # free-running cameras are up to half a period apart
MAX_WAITING_IMAGES, MAX_WAITING_STATES = 60, 1000


@dataclass(frozen=True)
class Frame:
    """Everything observed at one moment, the first camera's stamp, in seconds.

    `images` are RGB (height, width, 3) by camera. `masks`, by object and then camera, are
    (height, width) from 0 to 255. `joints` are measured and `commands` commanded, in radians.
    """

    stamp: float
    images: dict[str, Pixels]
    joints: Floats
    commands: Floats
    masks: dict[str, dict[str, Pixels]] = field(default_factory=dict)
    image_stamps: dict[str, float] = field(default_factory=dict)


def resized(picture: Pixels, size: int) -> Pixels:
    """An image or a mask as the models take it: the whole view, as a square."""
    return np.asarray(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def mask_topic(camera: str, object_name: str) -> str:
    return f"/masks/{camera}/{object_name}"


class FrameAssembler:
    """Pairs each image of the first camera with the nearest sample of every other stream.

    A frame is made once no nearer sample can arrive, so it does not depend on how the topics
    interleave. It is dropped if some stream has no sample near enough.
    """

    def __init__(self, robot: Robot, objects: Sequence[str] = ()) -> None:
        self._robot = robot
        self._objects = objects
        self._tolerance = TOLERANCE_PERIODS * robot.period
        self._groups = {"arm": robot.arm.names, "hand": robot.hand.names}
        pictures = list(robot.cameras.values())
        pictures += [mask_topic(camera, name) for name in objects for camera in robot.cameras]
        joints = [robot.topics.joint_states, robot.topics.joint_commands]
        self.topic_types = {topic: image_type(topic) for topic in pictures}
        self.topic_types |= dict.fromkeys(joints, JOINT_STATE)
        self._streams: dict[str, deque[tuple[float, Any]]] = {
            **{topic: deque(maxlen=MAX_WAITING_IMAGES) for topic in pictures},
            **{
                f"{t} ({g})": deque(maxlen=MAX_WAITING_STATES) for t in joints for g in self._groups
            },
        }
        self._reference = pictures[0]
        self._newest = dict.fromkeys(self._streams, -np.inf)

    @property
    def slowest_stream(self) -> str:
        """The stream that has been silent for longest."""
        return min(self._newest, key=self._newest.__getitem__)

    def add(self, topic: str, message: Message) -> list[Frame]:
        """Take one message, and return the frames that it completes."""
        stamp = seconds(message.header.stamp)
        if topic in self._streams:
            self._append(topic, stamp, message)
        else:
            for group, names in self._groups.items():
                if (positions := joint_positions(message, names)) is not None:
                    self._append(f"{topic} ({group})", stamp, positions)

        frames = []
        waiting = self._streams[self._reference]
        while waiting and waiting[0][0] <= min(self._newest.values()):
            moment = waiting[0][0]
            samples = {name: _nearest(stream, moment) for name, stream in self._streams.items()}
            waiting.popleft()
            if all(abs(time - moment) <= self._tolerance for time, _ in samples.values()):
                frames.append(self._frame(moment, samples))
        return frames

    def _append(self, stream: str, stamp: float, value: Any) -> None:
        if stamp > self._newest[stream]:
            self._newest[stream] = stamp
            self._streams[stream].append((stamp, value))

    def _frame(self, stamp: float, samples: dict[str, tuple[float, Any]]) -> Frame:
        def vector(topic: str) -> Floats:
            return np.concatenate([samples[f"{topic} ({group})"][1] for group in self._groups])

        cameras = self._robot.cameras
        return Frame(
            stamp=stamp,
            images={camera: decode_image(samples[topic][1]) for camera, topic in cameras.items()},
            joints=vector(self._robot.topics.joint_states),
            commands=vector(self._robot.topics.joint_commands),
            masks={
                name: {c: decode_image(samples[mask_topic(c, name)][1], "mono8") for c in cameras}
                for name in self._objects
            },
            image_stamps={camera: samples[topic][0] for camera, topic in cameras.items()},
        )


def _nearest(stream: deque[tuple[float, Any]], moment: float) -> tuple[float, Any]:
    """The sample nearest to a moment. Earlier ones can serve no later moment, and are let go."""
    while len(stream) > 1 and abs(stream[1][0] - moment) <= abs(stream[0][0] - moment):
        stream.popleft()
    return stream[0]
