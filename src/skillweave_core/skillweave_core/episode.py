"""Reading a bag as an episode: the robot file's streams, whoever recorded it."""

import hashlib
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from skillweave_core.bags import Bag, Record, open_bag, storage_files
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    JOINT_STATE,
    Message,
    MessageBuilder,
    seconds,
)
from skillweave_core.robot import Robot
from skillweave_core.streams import StreamWatch, problems
from skillweave_core.topic_map import TOPIC_MAP_FILE, TopicMap, find_topic_map, load_topic_map

TYPES = get_typestore(Stores.ROS2_JAZZY)
BAG_MESSAGES = MessageBuilder(TYPES.types.__getitem__, pack_array=lambda array: array)
SAMPLED_BYTES = 2**16
CORRECTION = "correction"  # the note on an episode that begins where an operator took over


def deserialise(record: Record) -> Message:
    try:
        return TYPES.deserialize_cdr(record.data, record.kind)
    except (SerdeError, ValueError, LookupError, AssertionError, TypeError) as error:
        raise SkillWeaveError(
            f"A message on {record.topic} is no valid {record.kind}. Record it again, as CDR."
        ) from error


class Episode:
    """An open bag under the robot file's names. Without `topic_map`, the nearest one applies."""

    def __init__(self, bag: Bag, robot: Robot, topic_map: Path | None = None) -> None:
        self.bag = bag
        self._robot = robot
        names = load_topic_map(topic_map or find_topic_map(bag.path), robot)
        self.sources = names.sources(robot, bag.topics)
        self._names = TopicMap() if "modality" in bag.notes else names  # our recorder notes that
        self._own_joint = {recorded: own for own, recorded in self._names.joints.items()}

    @property
    def present(self) -> list[str]:
        """Those of the robot file's topics that the bag can give."""
        return [own for own, topics in self.sources.items() if set(topics) <= set(self.bag.topics)]

    def messages(
        self, topics: Collection[str] | None = None
    ) -> Iterator[tuple[str, Message, float]]:
        """The topic, the message and the time of its receipt, which stands in for a zero stamp."""
        owners: dict[str, list[str]] = {}
        for own in self.sources if topics is None else topics:
            for recorded in self.sources[own]:
                self._require(own, recorded)
                owners.setdefault(recorded, []).append(own)
        for record in self.bag.records(owners):
            with self._naming_the_bag():
                message = deserialise(record)
            if seconds(message.header.stamp) == 0:
                message.header.stamp = BAG_MESSAGES.time(record.received)
            if record.kind == JOINT_STATE and (self._own_joint or self._names.hand_zero):
                message = self._as_own_joints(message)
            for own in owners[record.topic]:
                yield own, message, record.received

    def frames(self, checked: bool = True) -> Iterator[Frame]:
        """If `checked`, a stream that spoils the episode is an error after the last frame."""
        assembler, watch = FrameAssembler(self._robot), StreamWatch(self._robot)
        count = 0
        for topic, message, received in self.messages():
            watch.add(topic, message, received)
            with self._naming_the_bag():
                frames = assembler.add(topic, message)
            count += len(frames)
            yield from frames
        faults = problems(watch.report(), faults_only=True) if checked or not count else []
        if faults or not count:
            cause = " ".join(faults) or "Its streams never run at the same time."
            raise SkillWeaveError(f"{self.bag.path} is unfit to train on. {cause} Move it away.")

    def pictures(self) -> Iterator[tuple[str, float, Message]]:
        """The camera, stamp and message of every image that a frame could hold."""
        cameras = {topic: camera for camera, topic in self._robot.cameras.items()}
        newest = dict.fromkeys(cameras, -math.inf)
        for topic, message, _ in self.messages(cameras):
            if (stamp := seconds(message.header.stamp)) > newest[topic]:
                newest[topic] = stamp
                yield cameras[topic], stamp, message

    def _as_own_joints(self, message: Message) -> Message:
        names = [self._own_joint.get(name, name) for name in message.name]
        is_finger = np.isin(names, self._robot.hand.names)[: len(message.position)]
        position = message.position[: len(names)] - self._names.hand_zero * is_finger
        return replace(message, name=names, position=position)

    @contextmanager
    def _naming_the_bag(self) -> Iterator[None]:
        try:
            yield
        except SkillWeaveError as error:
            raise SkillWeaveError(f"{self.bag.path}: {error} Move this episode away.") from error

    def _require(self, own: str, recorded: str) -> None:
        is_camera = own in self._robot.cameras.values()
        kinds = (IMAGE, COMPRESSED_IMAGE) if is_camera else (JOINT_STATE,)
        if recorded not in self.bag.topics:
            raise SkillWeaveError(
                f"{self.bag.path} lacks the topic {recorded}; it has {sorted(self.bag.topics)}. "
                f"Name the right one in a {TOPIC_MAP_FILE} beside it, or move this episode away."
            )
        if self.bag.topics[recorded] not in kinds:
            raise SkillWeaveError(
                f"{self.bag.path} has {self.bag.topics[recorded]} on {recorded}. "
                f"Name a topic of {' or '.join(kinds)} in {TOPIC_MAP_FILE}."
            )


def read_frames(path: Path, robot: Robot, checked: bool = True) -> Iterator[Frame]:
    with open_bag(path) as bag:
        yield from Episode(bag, robot).frames(checked)


def episode_identity(path: Path, robot: Robot) -> str:
    """Differs between recordings and between choices of camera, and survives copying."""
    digest = hashlib.sha256()
    if find_topic_map(path) is not None:
        with open_bag(path) as bag:
            sources = Episode(bag, robot).sources
        for camera, own in robot.cameras.items():
            digest.update(f"{camera} {sources[own]}".encode() if sources[own] != (own,) else b"")
    for storage in storage_files(path):
        size = storage.stat().st_size
        with storage.open("rb") as file:
            for offset in (0, size // 2, max(0, size - SAMPLED_BYTES)):
                file.seek(offset)
                digest.update(b"%d " % size + file.read(SAMPLED_BYTES))
    return digest.hexdigest()[:16]
