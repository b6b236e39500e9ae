"""A recorder whose takes follow the operator's takeovers."""

from skillweave_msgs.msg import SteeringState, TaskStatus

from skillweave_collect.corrections import Corrections
from skillweave_collect.nodes.recorder import RecorderNode
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node


class CorrectionsNode(RecorderNode):
    def __init__(self) -> None:
        super().__init__("corrections", are_corrections=True)
        self._corrections = Corrections(self._recorder, self.task)
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._follow_task, 10)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow_decision, 20)

    def _follow_task(self, status: Message) -> None:
        self._corrections.follow_task(status.subtask, status.paused, self.now())

    def _follow_decision(self, state: Message) -> None:
        self._corrections.follow_decision(state.subtask, state.ended, state.trouble, self.now())


def main() -> None:
    run_node(CorrectionsNode)


if __name__ == "__main__":
    main()
