"""The topic map: where somebody else's recordings keep the robot file's streams."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, WrapValidator, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import COMPRESSED
from skillweave_core.robot import Robot, Topic
from skillweave_core.settings import ONE_OR_MORE, Name, Settings, load_yaml, require_unique
from skillweave_core.units import RADIANS, Ceiling

TOPIC_MAP_FILE = "topics.yaml"
LEVELS_SEARCHED = 3  # from an episode up to its task's folder


MEASURED = "measured"  # in place of the commands' topics


def _measured_or(value: object, check_topic: Callable[[object], str]) -> str:
    return MEASURED if isinstance(value, str) and value.lower() == MEASURED else check_topic(value)


TopicOrMeasured = Annotated[Topic, WrapValidator(_measured_or)]
Topics = Annotated[tuple[Topic, ...], ONE_OR_MORE]


class TopicMap(Settings):
    """Keys are the robot file's names, and values those in the bags."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # the LEAP Hand's URDF numbers its joints

    # By the robot file's camera, its topic in the bags.
    cameras: dict[Name, Topic] = Field(default_factory=dict)
    # One or more topics with the measured joints.
    joint_states: Topics = ()
    # One or more topics with the commands, or `measured` for bags that have none.
    joint_commands: Annotated[tuple[TopicOrMeasured, ...], ONE_OR_MORE] = ()
    # By the robot file's joint, its name in the bags.
    joints: dict[str, str] = Field(default_factory=dict)
    # What the bags give for a finger joint at zero.
    hand_zero: float = 0.0
    # For a topic whose positions have no names: the robot file's name for each, in order.
    joint_order: dict[Topic, Annotated[tuple[str, ...], ONE_OR_MORE]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_meant(self) -> Self:
        if MEASURED in self.joint_commands and len(self.joint_commands) > 1:
            raise ValueError(
                f"joint_commands is either {MEASURED} or topics; to take some joints as measured, "
                "list the topic of their states"
            )
        Ceiling(math.tau + 0.01, RADIANS).require("hand_zero", [self.hand_zero])
        for topic, names in self.joint_order.items():
            require_unique(list(names), f"joint of {topic}")
        return self

    def sources(self, robot: Robot, recorded: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
        """For each of the robot file's topics, the recorded ones that stand for it.

        Those of the map count if the bag has them, so that bags of both kinds can lie together.
        """

        def choose(own: str, mapped: tuple[str, ...]) -> tuple[str, ...]:
            is_own = not mapped or (own in recorded and not set(mapped) <= set(recorded))
            return (own,) if is_own else mapped

        sources = {}
        for camera, own in robot.cameras.items():
            is_compressed = own not in recorded and own + COMPRESSED in recorded
            mapped = (self.cameras[camera],) if camera in self.cameras else ()
            sources[own] = choose(own + COMPRESSED * is_compressed, mapped)
        states, commands = robot.topics.joint_states, robot.topics.joint_commands
        sources[states] = choose(states, self.joint_states)
        if self.joint_commands == (MEASURED,):
            sources[commands] = (commands,) if commands in recorded else sources[states]
        else:
            sources[commands] = choose(commands, self.joint_commands)
        return sources


def find_topic_map(bag: Path) -> Path | None:
    """The nearest one in the folders above a bag."""
    nearby = [folder / TOPIC_MAP_FILE for folder in bag.absolute().parents[:LEVELS_SEARCHED]]
    return next((path for path in nearby if path.exists()), None)


def load_topic_map(path: Path | None, robot: Robot) -> TopicMap:
    if path is None:
        return TopicMap()
    topic_map = load_yaml(path, TopicMap)
    for key, known in (("cameras", list(robot.cameras)), ("joints", robot.joint_names)):
        names: dict[str, str] = getattr(topic_map, key)
        if unknown := sorted(set(names) - set(known)):
            raise SkillWeaveError(f"{path} has the {key} {unknown}. Use the robot's: {known}.")
        if len(set(names.values())) < len(names):
            raise SkillWeaveError(f"{path} gives two {key} the same source. Correct one.")
    for topic, order in topic_map.joint_order.items():
        if unknown := sorted(set(order) - set(robot.joint_names)):
            raise SkillWeaveError(
                f"{path} has the joints {unknown} on {topic}. Use the robot's: {robot.joint_names}."
            )
    return topic_map
