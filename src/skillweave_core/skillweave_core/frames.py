"""The one path from raw messages to time-aligned frames, for bags and live topics alike."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.joint_groups import JointGroups
from skillweave_core.messages import JOINT_STATE, Message, decode_image, image_type, seconds
from skillweave_core.robot import Robot
from skillweave_core.stamps import bridged_gap, is_news
from skillweave_core.targets import JointTargets

TOLERANCE_PERIODS = 0.6  # free-running cameras are up to half a period apart
MASK_DELAY_S = 0.25  # on a busy computer, masks may trail their pictures by this much
MAX_WAITING_IMAGES, MAX_WAITING_STATES = 120, 4000  # four seconds, at 30 and at 1000 Hz

Sample = tuple[float, Any]  # a stamp, and a picture's message or some angles


@dataclass(frozen=True)
class Frame:
    """Everything observed at one moment, the first camera's stamp, in seconds.

    `images` are RGB (height, width, 3) by camera. `masks`, by object and then camera, are
    (height, width) from 0 to 255. `joints` are measured and `commands` commanded, in radians
    or metres.
    """

    stamp: float
    images: dict[str, Pixels]
    joints: Floats
    commands: Floats
    masks: dict[str, dict[str, Pixels]] = field(default_factory=dict)
    image_stamps: dict[str, float] = field(default_factory=dict)

    def framed(self, robot: Robot) -> "Frame":
        """With the images as skills see them. Predicted masks are of those already."""
        return replace(self, images={c: robot.framed(c, i) for c, i in self.images.items()})


def resized(picture: Pixels, size: int) -> Pixels:
    """An image or a mask as the models take it: the whole view, as a square."""
    return np.asarray(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def mask_topic(camera: str, object_name: str) -> str:
    return f"/masks/{camera}/{object_name}"


class FrameAssembler:
    """Pairs each image of the first camera with the other streams at its stamp.

    Those are the nearest pictures, and interpolated joints. A frame is made once no nearer sample
    can arrive, so it does not depend on how the topics interleave. It is dropped if some stream
    has a gap there, or if the first camera runs so fast that it is not yet due. A stamp from the
    future costs its own sample only. `shrinks` has, by camera, the `shrink` of `decode_image`.
    """

    def __init__(
        self, robot: Robot, objects: Sequence[str] = (), shrinks: Mapping[str, int] | None = None
    ) -> None:
        self._robot = robot
        self._shrinks = shrinks or {}
        self._objects = objects
        self._tolerance = TOLERANCE_PERIODS * robot.period
        self._masks = [mask_topic(camera, name) for name in objects for camera in robot.cameras]
        pictures = [*robot.cameras.values(), *self._masks]
        joints = [robot.topics.joint_states, robot.topics.joint_commands]
        self.topic_types = {topic: image_type(topic) for topic in pictures}
        self.topic_types |= dict.fromkeys(joints, JOINT_STATE)
        self._pictures, self._joint_topics = pictures, joints
        self.restart()

    def restart(self) -> None:
        """Forget all that has been added, so that earlier stamps are taken again."""
        pictures, joints = self._pictures, self._joint_topics
        self._joints = {topic: JointGroups(self._robot, topic) for topic in joints}
        most_images = max(MAX_WAITING_IMAGES, round(self._robot.rate_hz))
        self._streams: dict[str, deque[Sample]] = {
            **{topic: deque(maxlen=most_images) for topic in pictures},
            **{s: deque(maxlen=MAX_WAITING_STATES) for t in joints for s in self._joints[t].slices},
        }
        self._reference = pictures[0]
        self._newest = dict.fromkeys(self._streams, -np.inf)
        self._bridged_gaps = dict.fromkeys(self._streams, bridged_gap(self._robot))
        self._last_frame, self._now = -np.inf, np.inf

    @property
    def slowest_stream(self) -> str:
        """The stream that has been silent for longest, or whose clock is furthest ahead."""
        oldest = min(
            self._newest, key=lambda s: self._newest[s] + MASK_DELAY_S * (s in self._masks)
        )
        newest = max(self._newest, key=self._newest.__getitem__)
        is_ahead = self._newest[newest] - self._now > self._now - self._newest[oldest]
        return newest if is_ahead else oldest

    def add_all_joints(self, samples: Mapping[str, JointTargets]) -> None:
        """Take a whole recording's joints, by stream. Its commands have no gaps: they hold."""
        for topic, groups in self._joints.items():
            for stream in groups.slices:
                stamps = samples[stream].times.tolist()
                self._streams[stream] = deque(zip(stamps, samples[stream].positions, strict=True))
                self._newest[stream] = max(stamps, default=-np.inf)
                if topic == self._robot.topics.joint_commands:
                    self._bridged_gaps[stream] = np.inf

    def add(self, topic: str, message: Message, now: float = np.inf) -> list[Frame]:
        """Take one message, and return the frames that it completes.

        `now`, on the stamps' clock, serves only to tell which stream is the slowest.
        """
        self._now = now
        if topic in self._joints:
            for stream, stamp, angles in self._joints[topic].add(message):
                self._append(stream, stamp, angles)
        else:
            self._append(topic, seconds(message.header.stamp), message)

        frames = []
        waiting = self._streams[self._reference]
        while waiting and waiting[0][0] <= min(self._newest.values()):
            moment = waiting[0][0]
            samples = {name: self._sample(name, moment) for name in self._streams}
            waiting.popleft()
            found = {name: sample for name, sample in samples.items() if sample is not None}
            if len(found) == len(samples) and abs(moment - self._last_frame) > self._tolerance:
                self._last_frame = moment
                frames.append(self._frame(moment, found))
        return frames

    def _append(self, stream: str, stamp: float, value: Any) -> None:
        if is_news(stamp, self._newest[stream], self._robot):
            samples, self._newest[stream] = self._streams[stream], stamp
            while samples and samples[-1][0] >= stamp:
                samples.pop()
            samples.append((stamp, value))

    def _sample(self, name: str, moment: float) -> Sample | None:
        """A stream at a moment. Samples that can serve no later moment are let go."""
        stream = self._streams[name]
        while len(stream) > 1 and stream[1][0] <= moment:
            stream.popleft()
        before, after = stream[0], stream[min(1, len(stream) - 1)]
        nearest = before if moment - before[0] <= after[0] - moment else after
        if not (before[0] < moment and after[0] - before[0] <= self._bridged_gaps[name]):
            return nearest if abs(nearest[0] - moment) <= self._tolerance else None
        if not isinstance(before[1], np.ndarray):
            return nearest
        share = (moment - before[0]) / (after[0] - before[0])
        return moment, before[1] + share * (after[1] - before[1])

    def _frame(self, stamp: float, samples: dict[str, Sample]) -> Frame:
        def vector(topic: str) -> Floats:
            return np.concatenate([samples[stream][1] for stream in self._joints[topic].slices])

        cameras = self._robot.cameras
        return Frame(
            stamp=stamp,
            images={
                camera: decode_image(samples[topic][1], shrink=self._shrinks.get(camera, 1))
                for camera, topic in cameras.items()
            },
            joints=vector(self._robot.topics.joint_states),
            commands=vector(self._robot.topics.joint_commands),
            masks={
                name: {c: decode_image(samples[mask_topic(c, name)][1], "mono8") for c in cameras}
                for name in self._objects
            },
            image_stamps={camera: samples[topic][0] for camera, topic in cameras.items()},
        )
