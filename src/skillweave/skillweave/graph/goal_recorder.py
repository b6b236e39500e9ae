"""The node that records a bag for each goal that somebody else sends."""

from pathlib import Path

from skillweave.graph.recording_node import RecordingNode
from skillweave_core.bags import Record
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node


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
