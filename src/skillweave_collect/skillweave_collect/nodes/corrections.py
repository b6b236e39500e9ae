"""Records from an operator's takeover to the end of that sub-task, as a demonstration.

What the policy does after the correction is kept too, so that the episode has a true ending.
"""

from skillweave_msgs.msg import SteeringState, TaskStatus

from skillweave_collect.nodes.recorder import RecorderNode
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node

STATUS_DELAY_S = 0.5  # the status may overtake the decision that ended the sub-task


class CorrectionsNode(RecorderNode):
    def __init__(self) -> None:
        super().__init__("corrections", are_corrections=True)
        self._was_paused, self._running_at = False, 0.0
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._follow_task, 10)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow_decision, 20)

    def _follow_task(self, status: Message) -> None:
        recorder, now = self._recorder, self.now()
        if status.paused and not self._was_paused and not recorder.is_recording:
            recorder.subtask = self.task.subtask(status.subtask)
            with recorder.telling_of_failure():
                recorder.start(now)
        self._was_paused = status.paused
        if status.subtask == recorder.subtask.name:
            self._running_at = now
        elif now > self._running_at + STATUS_DELAY_S:
            recorder.interrupt(now, "The sub-task did not come to its end.")

    def _follow_decision(self, state: Message) -> None:
        recorder = self._recorder
        if state.ended and recorder.is_recording and state.subtask == recorder.subtask.name:
            with recorder.telling_of_failure():
                recorder.save(self.now())


def main() -> None:
    run_node(CorrectionsNode)


if __name__ == "__main__":
    main()
