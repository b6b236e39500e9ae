"""The usual ways to send joint positions, each turned into JointStates under the robot's names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import JOINT_STATE, Message, seconds
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_core.topic_map import TOPIC_MAP_FILE, TopicMap

JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
BARE_NUMBERS = tuple(f"std_msgs/msg/Float{n}{a}" for n in (64, 32) for a in ("MultiArray", ""))
JOINT_KINDS = (JOINT_STATE, *BARE_NUMBERS)
COMMAND_KINDS = (JOINT_STATE, JOINT_TRAJECTORY, *BARE_NUMBERS)
STREAMED_S = 0.3  # a lone point that is due as soon as this is a command for now


class Positions(NamedTuple):
    names: list[str]
    values: Floats


class JointTranslator:
    """Takes a bag's joint messages in order. Stamps are in seconds."""

    def __init__(self, robot: Robot, topic_map: TopicMap) -> None:
        self._robot, self._map = robot, topic_map
        self._own_name = {recorded: own for own, recorded in topic_map.joints.items()}
        self._fingers = set(robot.hand.names)
        self._measured: dict[str, float] = {}
        self._plans: dict[str, tuple[list[str], JointTargets]] = {}

    def translate(self, topic: str, message: Message, stamp: float) -> Positions | None:
        """What a message says of now. A trajectory that lasts is kept for `follow_plans`."""
        if message.__msgtype__ == JOINT_TRAJECTORY:
            return self._take_trajectory(topic, message, stamp)
        if message.__msgtype__ == JOINT_STATE:
            return self._as_own(topic, message.name, message.position)
        return self._as_own(topic, [], np.atleast_1d(message.data))

    def follow_plans(self, measured: Positions, stamp: float) -> Iterator[Positions]:
        """Where the running trajectories tell the joints to be, when these were measured."""
        self._measured.update(zip(*measured, strict=True))
        for topic, (names, plan) in list(self._plans.items()):
            yield Positions(names, plan.at(stamp))
            if stamp >= plan.times[-1]:
                del self._plans[topic]

    def _take_trajectory(self, topic: str, message: Message, start: float) -> Positions | None:
        """It replaces the topic's running one, as in ros2_control. An empty one only ends that."""
        replaced = self._plans.pop(topic, None)
        if not message.points:
            return None
        due = np.array([seconds(point.time_from_start) for point in message.points])
        counts = {len(point.positions) for point in message.points}
        if 0 in counts or len(counts) > 1 or (np.diff(due) < 0).any():
            raise SkillWeaveError(
                f"A trajectory on {topic} lacks positions, or its times do not rise. Name another "
                f"topic in {TOPIC_MAP_FILE}, or `measured`."
            )
        points = [self._as_own(topic, message.joint_names, p.positions) for p in message.points]
        if len(points) == 1 and due[0] <= STREAMED_S:
            return points[0]
        names, first = points[0]
        plan = JointTargets(start + due, np.array([point.values for point in points]))
        if replaced is not None and replaced[0] == names:
            origin = replaced[1].at(start)
        else:
            origin = np.array(
                [self._measured.get(*pair) for pair in zip(names, first, strict=True)]
            )
        self._plans[topic] = names, JointTargets.single(start, origin).then(plan)
        return None

    def _as_own(self, topic: str, recorded: Sequence[str], values: Floats) -> Positions:
        names = [self._own_name.get(name, name) for name in recorded[: len(values)]]
        if len(values) and not names:
            names = self._unnamed(topic, len(values))
        values = values[: len(names)].astype(float)
        if self._map.hand_zero:
            values -= self._map.hand_zero * np.array([name in self._fingers for name in names])
        return Positions(names, values)

    def _unnamed(self, topic: str, count: int) -> list[str]:
        """As the map lists them. Or else the arm's, the hand's or all, whichever are as many."""
        arm, hand = (self._by_number(group.names) for group in (self._robot.arm, self._robot.hand))
        choices = [arm, hand, arm + hand] if hand else [arm]
        if topic in self._map.joint_order:
            choices = [list(self._map.joint_order[topic])]
        if len(fitting := [names for names in choices if len(names) == count]) != 1:
            raise SkillWeaveError(
                f"{topic} has {count} positions without names. List their joints in "
                f"{TOPIC_MAP_FILE}, as in `joint_order: {{{topic}: [{arm[0]}, ...]}}`."
            )
        return fitting[0]

    def _by_number(self, names: list[str]) -> list[str]:
        """A driver that numbers its joints sends them in that order."""
        if all(self._map.joints.get(name, "").isdecimal() for name in names):
            return sorted(names, key=lambda name: int(self._map.joints[name]))
        return names
