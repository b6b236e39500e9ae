"""The node that replays a bag: its observations, or on request its commands to a robot."""

import math
import time
from pathlib import Path

from trajectory_msgs.msg import JointTrajectory

from skillweave.graph.preparation import Preparation
from skillweave_collect.playback import Playback
from skillweave_collect.replay import Observations, commanded_path
from skillweave_core.bags import open_bag
from skillweave_core.episode import Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.conversions import message_class, targets_message
from skillweave_core.ros.node import START_UP_S, TaskNode, run_node
from skillweave_core.targets import JointTargets
from skillweave_hw.gate import Command, State

DISCOVERY_S = 1.5  # for subscribers to find the new publishers
HEARTBEAT_S = 0.04  # how often targets are sent


class PlayerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("player")
        self._bag = Path(self.setting("bag", str))
        self._topic_map = Path(given) if (given := self.setting("topic_map", str)) else None

    def work(self) -> None:
        with open_bag(self._bag) as bag:
            episode = Episode(bag, self.robot, self._topic_map)
            if self.setting("move", bool):
                path = commanded_path(episode, self.robot)
                for warning in episode.survey.warnings:
                    print("Warning:", warning, flush=True)
                self._move(path)
            else:
                asked_for = self.setting("topics", str).split()
                self._publish(Observations(episode, self.robot, asked_for))
        print(f"Replayed {self._bag}", flush=True)

    def _publish(self, observations: Observations) -> None:
        try:
            outputs = {
                topic: self.create_publisher(message_class(kind), topic, 10)
                for topic, kind in observations.topics.items()
            }
        except (ImportError, AttributeError) as error:
            raise SkillWeaveError(
                f"A topic's type is not installed ({error}). Source it."
            ) from error
        self.pause(DISCOVERY_S)
        for record in observations.records(start=self.now() + HEARTBEAT_S):
            self._sleep_until(record.received)
            outputs[record.topic].publish(bytes(record.data))
        self.pause(HEARTBEAT_S)

    def _move(self, path: JointTargets) -> None:
        playback, preparation = Playback(path, self.robot), Preparation(self)
        output = self.create_publisher(JointTrajectory, self.robot.topics.joint_targets, 1)

        def send(targets: JointTargets) -> None:
            output.publish(targets_message(targets, self.robot.joint_names, self.now(), "player"))

        self.every(HEARTBEAT_S / 4, lambda: None)  # so that a short pause ends on time
        self.wait(preparation.is_ready, "the graph to start", START_UP_S)
        subtasks = [subtask.name for subtask in self.task.subtasks]
        preparation.prepare(
            own if (own := self._bag.parent.name) in subtasks else subtasks[0], seed=0
        )
        print("Moving slowly to the bag's first pose.", flush=True)
        preparation.command(Command.MOVE, joints=path.positions[0].tolist())
        self.pause(DISCOVERY_S)
        self.wait(lambda: preparation.status.state != State.MOVING_TO_POSE, "the move", math.inf)

        sent_at = time.monotonic()
        try:
            while True:
                if cause := preparation.interruption:
                    raise SkillWeaveError(f"The robot is not following targets. {cause}")
                before, sent_at = sent_at, time.monotonic()
                due = playback.advance(self.now(), sent_at - before, preparation.status.speed_scale)
                if not len(due.times):
                    break
                send(due)
                self.pause(HEARTBEAT_S)
        finally:
            send(path.after(math.inf))
        self.pause(DISCOVERY_S)

    def _sleep_until(self, moment: float) -> None:
        self.exit_if_signalled()
        while (left := moment - self.now()) > 0:
            time.sleep(min(left, HEARTBEAT_S))
            self.exit_if_signalled()


def main() -> None:
    run_node(PlayerNode)


if __name__ == "__main__":
    main()
