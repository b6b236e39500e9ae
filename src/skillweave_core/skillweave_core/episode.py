"""Reading a bag as an episode: the robot file's streams, whoever recorded it."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from statistics import median

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from skillweave_core.bags import Bag, Record, open_bag
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.joint_messages import COMMAND_KINDS, JOINT_KINDS, JointTranslator
from skillweave_core.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    JOINT_STATE,
    Message,
    MessageBuilder,
    seconds,
    shrink_for,
)
from skillweave_core.robot import Robot
from skillweave_core.survey import CORRECTION as CORRECTION
from skillweave_core.survey import NO_OVERLAP, Survey
from skillweave_core.topic_map import TOPIC_MAP_FILE, TopicMap, find_topic_map, load_topic_map

TYPES = get_typestore(Stores.ROS2_JAZZY)
BAG_MESSAGES = MessageBuilder(TYPES.types.__getitem__, pack_array=lambda array: array)
IMAGE_KINDS = (IMAGE, COMPRESSED_IMAGE)
MAX_UNSTAMPED = 500  # messages at a bag's start, after which no stamps are expected


def deserialise(record: Record) -> Message:
    try:
        return TYPES.deserialize_cdr(record.data, record.kind)
    except (SerdeError, ValueError, LookupError, AssertionError, TypeError) as error:
        raise SkillWeaveError(
            f"A message on {record.topic} is no valid {record.kind}. Record it again, as CDR."
        ) from error


def unfit(path: Path, faults: list[str]) -> SkillWeaveError:
    return SkillWeaveError(f"{path} is unfit for use. {' '.join(faults)} Move it away.")


def _stamp(message: Message) -> float:
    return seconds(message.header.stamp) if hasattr(message, "header") else 0.0


class Episode:
    """An open bag under the robot file's names. Without `topic_map`, the nearest one applies."""

    def __init__(self, bag: Bag, robot: Robot, topic_map: Path | None = None) -> None:
        self.bag = bag
        self._robot = robot
        names = load_topic_map(topic_map or find_topic_map(bag.path), robot)
        self.sources = names.sources(robot, bag.topics)
        self._names = TopicMap() if "modality" in bag.notes else names  # our recorder notes that

    @property
    def present(self) -> list[str]:
        """Those of the robot file's topics that the bag can give."""
        return [own for own, topics in self.sources.items() if set(topics) <= set(self.bag.topics)]

    @cached_property
    def survey(self) -> Survey:
        """It reads the whole bag, once."""
        step_s = self.bag.clock_step_back([t for topics in self.sources.values() for t in topics])
        return Survey(self.bag, self._robot, self.messages(), step_s)

    def messages(
        self, topics: Collection[str] | None = None
    ) -> Iterator[tuple[str, Message, float]]:
        """The robot file's topic, the message and the time of its receipt.

        Joints come as JointStates, and every message has a stamp: see `_stamped`.
        """
        owners: dict[str, list[str]] = {}
        for own in self.sources if topics is None else topics:
            for recorded in self.sources[own]:
                self._require(own, recorded)
                owners.setdefault(recorded, []).append(own)
        translator = JointTranslator(self._robot, self._names)
        commands, states = self._robot.topics.joint_commands, self._robot.topics.joint_states
        for record, message, stamp in self._stamped(owners):
            if record.kind in IMAGE_KINDS:
                if seconds(message.header.stamp) == 0:
                    message.header.stamp = BAG_MESSAGES.time(stamp)
                yield from ((own, message, record.received) for own in owners[record.topic])
                continue
            with self._naming_the_bag():
                positions = translator.translate(record.topic, message, stamp)
            if positions is None:
                continue
            state = BAG_MESSAGES.joint_state(stamp, *positions)
            if record.kind == JOINT_STATE:
                state.velocity, state.effort = message.velocity, message.effort
            yield from ((own, state, record.received) for own in owners[record.topic])
            if states in owners[record.topic]:
                for told in translator.follow_plans(positions, stamp):
                    yield commands, BAG_MESSAGES.joint_state(stamp, *told), record.received

    def frames(self, checked: bool = True, least_side: int | None = None) -> Iterator[Frame]:
        """One for each picture of the first camera. If `checked`, any fault is an error.

        With `least_side`, pictures may come shrunk until their longer side is that short.
        """
        survey, robot, count = self.survey, self._robot, 0
        shrinks = {
            camera: shrink_for(look.size, least_side)
            for camera, look in survey.looks.items()
            if least_side and camera not in robot.framing  # whose edges would round otherwise
        }
        assembler = FrameAssembler(robot, shrinks=shrinks)
        if checked and survey.faults:
            raise unfit(self.bag.path, survey.faults)
        assembler.add_all_joints(survey.samples)
        for camera, _, message in self.pictures():
            with self._naming_the_bag():
                frames = assembler.add(self._robot.cameras[camera], message)
            count += len(frames)
            yield from frames
        if not count:
            raise unfit(self.bag.path, survey.faults or [NO_OVERLAP])

    def ticks(self) -> Iterator[Frame]:
        """A frame for every tick: the nearest pictures, and the joints at that very time.

        So a camera that is slower than the robot costs none of the motion between its pictures.
        """
        frames, period, survey = self.frames(), self._robot.period, self.survey
        nearest = next(frames)
        first, tick = nearest.stamp, 0
        for following in chain(frames, [None]):
            until = (nearest.stamp + (following.stamp if following else nearest.stamp + period)) / 2
            while (stamp := first + tick * period) < until:
                joints, commands = survey.joints_at(stamp), survey.commands_at(stamp)
                yield replace(nearest, stamp=stamp, joints=joints, commands=commands)
                tick += 1
            nearest = following or nearest

    def pictures(self) -> Iterator[tuple[str, float, Message]]:
        """The camera, stamp and message of every image that a frame could hold."""
        cameras = {topic: camera for camera, topic in self._robot.cameras.items()}
        due = {topic: deque(self.survey.samples[topic].times.tolist()) for topic in cameras}
        for topic, message, _ in self.messages(cameras):
            if due[topic] and seconds(message.header.stamp) == due[topic][0]:
                yield cameras[topic], due[topic].popleft(), message

    def _stamped(self, topics: Collection[str]) -> Iterator[tuple[Record, Message, float]]:
        """Where a stamp is zero or missing, the time of receipt stands in for it.

        If the others' stamps are a simulator's, that time is carried over to their clock.
        """
        pacemaker, offset = self._other_clock
        for record in self.bag.records([*topics, pacemaker] if pacemaker else topics):
            with self._naming_the_bag():
                message = deserialise(record)
            if (stamp := _stamp(message)) and record.topic == pacemaker:
                offset = stamp - record.received
            if record.topic in topics:
                yield record, message, stamp or record.received + offset

    @cached_property
    def _other_clock(self) -> tuple[str, float]:
        """If the stamps are not by the recorder's clock: a topic with some, and by how much."""
        topics = [topic for own in self.present for topic in self.sources[own]]
        stamped = [t for t in topics if self.bag.topics[t] in (*IMAGE_KINDS, JOINT_STATE)]
        offsets: dict[str, list[float]] = {}
        for record in islice(self.bag.records(stamped), MAX_UNSTAMPED):
            with self._naming_the_bag():
                stamp = _stamp(deserialise(record))
            if stamp:
                (own := offsets.setdefault(record.topic, [])).append(stamp - record.received)
                if len(own) == 3:  # of which one may be stray
                    return (record.topic, offset) if abs(offset := median(own)) > 1 else ("", 0.0)
        return "", 0.0

    @contextmanager
    def _naming_the_bag(self) -> Iterator[None]:
        try:
            yield
        except SkillWeaveError as error:
            raise SkillWeaveError(f"{self.bag.path}: {error} Move this episode away.") from error

    def _require(self, own: str, recorded: str) -> None:
        topics = self._robot.topics
        joint_kinds = {topics.joint_states: JOINT_KINDS, topics.joint_commands: COMMAND_KINDS}
        kinds = joint_kinds.get(own, IMAGE_KINDS)
        if recorded not in self.bag.topics:
            raise SkillWeaveError(
                f"{self.bag.path} lacks the topic {recorded}; it has {sorted(self.bag.topics)}. "
                f"Name the right one in a {TOPIC_MAP_FILE} beside it, or move this episode away."
            )
        if self.bag.topics[recorded] not in kinds:
            raise SkillWeaveError(
                f"{self.bag.path} has {self.bag.topics[recorded]} on {recorded}. "
                f"Name a topic of one of these in {TOPIC_MAP_FILE}: {', '.join(kinds)}."
            )


def read_frames(path: Path, robot: Robot, checked: bool = True) -> Iterator[Frame]:
    with open_bag(path) as bag:
        yield from Episode(bag, robot).frames(checked)


def read_ticks(path: Path, robot: Robot) -> Iterator[Frame]:
    with open_bag(path) as bag:
        yield from Episode(bag, robot).ticks()
