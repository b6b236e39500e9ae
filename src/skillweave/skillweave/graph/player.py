"""The node that replays a bag: its observations, or on request its commands to a robot."""

import heapq
import math
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from skillweave_msgs.msg import RobotStatus
from trajectory_msgs.msg import JointTrajectory

from skillweave.graph.stage import Stage
from skillweave_core.bags import Record, open_bag
from skillweave_core.episode import BAG_MESSAGES, TYPES, Episode, deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    Message,
    decode_image,
    recorded_topics,
    seconds,
)
from skillweave_core.ros import names
from skillweave_core.ros.conversions import message_class, targets_message
from skillweave_core.ros.node import START_UP_S, TaskNode, run_node
from skillweave_core.targets import JointTargets

DISCOVERY_S = 1.5  # for subscribers to find the new publishers
HEARTBEAT_S, LOOK_AHEAD = 0.04, 12  # how often targets are sent, and how many


class PlayerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("player")
        self._bag = Path(self.setting("bag", str))
        self._topic_map = Path(given) if (given := self.setting("topic_map", str)) else None

    def work(self) -> None:
        with open_bag(self._bag) as bag:
            episode = Episode(bag, self.robot, self._topic_map)
            if self.setting("move", bool):
                self._move(episode)
            else:
                self._publish(episode, self.setting("topics", str).split())
        print(f"Replayed {self._bag}", flush=True)

    def _publish(self, episode: Episode, asked_for: list[str]) -> None:
        """Any other topic might be some robot's commands, so it has to be asked for."""
        bag, robot = episode.bag, self.robot
        if unknown := sorted(set(asked_for) - set(bag.topics)):
            raise SkillWeaveError(f"{bag.path} lacks {unknown}. It has {sorted(bag.topics)}.")
        own = {topic: recorded_topics(robot)[topic] for topic in episode.present}
        used = {topic for name in own for topic in episode.sources[name]} | set(own)
        others = {
            topic: kind
            for topic, kind in bag.topics.items()
            if topic not in used
            and (kind in (IMAGE, COMPRESSED_IMAGE) or topic in (robot.topics.tool_pose, *asked_for))
        }
        if not own | others:
            raise SkillWeaveError(
                f"{bag.path} has no images and none of the robot's topics. Name some with --topic: "
                f"{sorted(bag.topics)}."
            )
        try:
            outputs = {
                t: self.create_publisher(message_class(k), t, 10) for t, k in (own | others).items()
            }
        except (ImportError, AttributeError) as error:
            raise SkillWeaveError(
                f"A topic's type is not installed ({error}). Source it."
            ) from error
        self.pause(DISCOVERY_S)

        offset = self.now() + HEARTBEAT_S - next((r.received for r in bag.records()), 0)
        streams = self._restamped(episode, own, offset), bag.records(others) if others else ()
        for record in heapq.merge(*streams, key=lambda record: record.received):
            self._sleep_until(record.received + offset)
            data = bytes(record.data)
            if record.topic in others and record.topic not in asked_for:
                data = _delayed(deserialise(record), offset)
            outputs[record.topic].publish(data)
        self.pause(HEARTBEAT_S)

    def _restamped(
        self, episode: Episode, kinds: dict[str, str], offset: float
    ) -> Iterator[Record]:
        for topic, message, received in episode.messages(kinds):
            if message.__msgtype__ != kinds[topic]:
                message = BAG_MESSAGES.camera_image(topic, message.header, decode_image(message))
            yield Record(topic, kinds[topic], received, _delayed(message, offset))

    def _move(self, episode: Episode) -> None:
        stamps, commands = zip(*((f.stamp, f.commands) for f in episode.frames()), strict=True)
        path = JointTargets(
            np.array(stamps) - stamps[0], np.array(commands).clip(*self.robot.ranges)
        )
        stage, statuses = Stage(self), deque[Message](maxlen=1)
        targets = self.create_publisher(JointTrajectory, self.robot.topics.joint_targets, 1)
        self.create_subscription(RobotStatus, names.ROBOT_STATUS, lambda m: statuses.append(m), 1)
        self.every(HEARTBEAT_S / 4, lambda: None)  # so that a short pause ends on time
        self.wait(lambda: statuses and stage.is_ready(), "the graph to start", START_UP_S)
        subtasks = [subtask.name for subtask in self.task.subtasks]
        stage.prepare(own if (own := self._bag.parent.name) in subtasks else subtasks[0], seed=0)
        print("Moving slowly to the bag's first pose.", flush=True)
        stage.command("move", joints=path.positions[0].tolist())
        self.pause(DISCOVERY_S)
        self.wait(lambda: statuses[0].state != RobotStatus.MOVING_TO_POSE, "the move", math.inf)

        path = JointTargets(path.times + self.now() + HEARTBEAT_S, path.positions)
        try:
            while len((due := path.after(self.now())).times):
                if statuses[0].state != RobotStatus.ENABLED:
                    raise SkillWeaveError(
                        f"The robot is not following targets. {statuses[0].cause}"
                    )
                due = JointTargets(due.times[:LOOK_AHEAD], due.positions[:LOOK_AHEAD])
                targets.publish(targets_message(due, self.robot.joint_names, self.now(), "player"))
                self.pause(HEARTBEAT_S)
        finally:
            farewell = path.after(math.inf)
            targets.publish(targets_message(farewell, self.robot.joint_names, self.now(), "player"))
        self.pause(DISCOVERY_S)

    def _sleep_until(self, moment: float) -> None:
        self.exit_if_signalled()
        while (left := moment - self.now()) > 0:
            time.sleep(min(left, HEARTBEAT_S))
            self.exit_if_signalled()


def _delayed(message: Message, offset: float) -> bytes:
    """Serialised, with a stamp as if it had been recorded just now."""
    message.header.stamp = BAG_MESSAGES.time(seconds(message.header.stamp) + offset)
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def main() -> None:
    run_node(PlayerNode)


if __name__ == "__main__":
    main()
