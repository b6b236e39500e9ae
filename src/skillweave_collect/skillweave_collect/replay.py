"""What a bag gives when it is replayed. Times are in seconds."""

import heapq
from collections.abc import Iterator

import numpy as np

from skillweave_core.bags import Record
from skillweave_core.episode import BAG_MESSAGES, TYPES, Episode, deserialise, unfit
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    Message,
    decode_image,
    recorded_topics,
    seconds,
)
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets

MIN_TARGET_STEP_S = 0.01  # the player sends only a few targets at a time


class Observations:
    """A bag's images and the robot's own streams. `topics` gives the type of each.

    Any other topic might be some robot's commands, so it has to be `asked_for`.
    """

    def __init__(self, episode: Episode, robot: Robot, asked_for: list[str]) -> None:
        self._episode, self._asked_for, bag = episode, asked_for, episode.bag
        if unknown := sorted(set(asked_for) - set(bag.topics)):
            raise SkillWeaveError(f"{bag.path} lacks {unknown}. It has {sorted(bag.topics)}.")
        self._own = {topic: recorded_topics(robot)[topic] for topic in episode.present}
        used = {topic for name in self._own for topic in episode.sources[name]} | set(self._own)
        self._others = {
            topic: kind
            for topic, kind in bag.topics.items()
            if topic not in used
            and (kind in (IMAGE, COMPRESSED_IMAGE) or topic in (robot.topics.tool_pose, *asked_for))
        }
        self.topics = self._own | self._others
        if not self.topics:
            raise SkillWeaveError(
                f"{bag.path} has no images and none of the robot's topics. Name some with --topic: "
                f"{sorted(bag.topics)}."
            )

    def records(self, start: float) -> Iterator[Record]:
        """In order, as if the recording had begun at `start`."""
        delay = start - next((record.received for record in self._episode.bag.records()), 0)
        streams = self._own_records(delay), self._other_records(delay)
        return heapq.merge(*streams, key=lambda record: record.received)

    def _own_records(self, delay: float) -> Iterator[Record]:
        for topic, message, received in self._episode.messages(self._own):
            if message.__msgtype__ != self._own[topic]:
                message = BAG_MESSAGES.camera_image(topic, message.header, decode_image(message))
            yield Record(topic, self._own[topic], received + delay, _restamped(message, delay))

    def _other_records(self, delay: float) -> Iterator[Record]:
        for record in self._episode.bag.records(self._others) if self._others else ():
            if record.topic not in self._asked_for:  # whose types may be unknown here
                record = record._replace(data=_restamped(deserialise(record), delay))
            yield record._replace(received=record.received + delay)


def commanded_path(episode: Episode, robot: Robot) -> JointTargets:
    """From time zero, and whatever the cameras' rate. An episode with a fault moves no robot."""
    survey = episode.survey
    if survey.faults:
        raise unfit(episode.bag.path, survey.faults)
    (start, end), step = survey.span, max(robot.period, MIN_TARGET_STEP_S)
    times = step * np.arange(round((end - start) / step) + 1)
    return JointTargets(times, survey.commands_at(start + times).clip(*robot.ranges))


def _restamped(message: Message, delay: float) -> bytes:
    message.header.stamp = BAG_MESSAGES.time(seconds(message.header.stamp) + delay)
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))
