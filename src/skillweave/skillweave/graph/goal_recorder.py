"""The node that records a bag for each goal that somebody else sends."""

from pathlib import Path

from skillweave.graph.rollout_bag import RolloutBag, register_own_messages, rollout_topics
from skillweave.graph.run_log import RolloutLog
from skillweave_core.bags import Record
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode, run_node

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


class GoalRecorderNode(RecordingNode):
    """It writes no reports, since the next goal may need the processor at once."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path(self.setting("folder", str))
        self._identity = self.setting("identity", str)
        self._goal = 0

    def hear(self, record: Record) -> None:
        status = deserialise(record) if record.topic == names.TASK_STATUS else None
        if status and status.subtask and status.goals != self._goal:
            self.close()
            self._goal = status.goals
            try:
                self.begin_bag(self._folder / f"goal_{status.goals}", self._identity)
            except (SkillWeaveError, OSError) as error:
                self.get_logger().error(str(error))
        super().hear(record)
        if status and status.code and (bag := self.bag):
            self.end_bag({"outcome": status.code.lower()})
            print(f"{status.code}: recorded in {bag.path}", flush=True)


def main() -> None:
    run_node(GoalRecorderNode)


if __name__ == "__main__":
    main()
