"""The base of the nodes that record rollouts."""

from pathlib import Path

from skillweave.graph.rollout_bag import RolloutBag, register_own_messages, rollout_topics
from skillweave.graph.run_log import RolloutLog
from skillweave_core.bags import Record
from skillweave_core.ros.node import TaskNode

QUEUE_DEPTH = 30


class RecordingNode(TaskNode):
    """While `bag` is open, all that a rollout consists of goes into it, and into `log`."""

    def __init__(self) -> None:
        super().__init__("runner")
        register_own_messages()
        self.bag: RolloutBag | None = None
        self.log = RolloutLog()
        self.subscribe_to_records(rollout_topics(self.task, self.robot), self.hear, QUEUE_DEPTH)

    def hear(self, record: Record) -> None:
        if self.bag is not None:
            self.log.hear(record)
            self.bag.add(record, self.log.paused_s(record.received))

    def begin_bag(self, path: Path, identity: str) -> None:
        self.log, self.bag = RolloutLog(), RolloutBag(path, self.robot, identity, self.now())

    def end_bag(self, notes: dict[str, str]) -> None:
        bag, self.bag = self.bag, None
        if bag is not None:
            bag.finish(notes)
            if bag.failure:
                self.get_logger().error(f"{bag.path} is cut off. {bag.failure}")

    def close(self) -> None:
        self.end_bag({"interrupted": "yes"})
