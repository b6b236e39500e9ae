"""Records from an operator's takeover to the end of that sub-task, as a demonstration.

What the policy does after the correction is kept too, so that the episode has a true ending.
"""

import math

from skillweave_msgs.msg import SteeringState, TaskStatus

from skillweave_collect.nodes.recorder import RecorderNode
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node

BRAKING_S = 0.3  # the policy's last motion is no part of the correction
STATUS_DELAY_S = 0.5  # the status may overtake the decision that ended the sub-task


class CorrectionsNode(RecorderNode):
    def __init__(self) -> None:
        super().__init__("corrections", are_corrections=True)
        self._was_paused, self._start_at, self._running_at = False, math.inf, 0.0
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._follow_task, 10)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow_decision, 20)

    def _follow_task(self, status: Message) -> None:
        recorder, now = self._recorder, self.now()
        if status.paused and not self._was_paused:
            recorder.interrupt(now, "The policy went wrong again after this correction.")
            recorder.subtask, self._start_at = self.task.subtask(status.subtask), now + BRAKING_S
        elif self._was_paused and not status.paused and not recorder.has_moved:
            recorder.interrupt(now, "The operator did not move the robot.")
        self._was_paused = status.paused
        if status.paused and now >= self._start_at:
            with recorder.telling_of_failure():  # and it is tried again
                recorder.start(now)
                self._start_at = math.inf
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
