"""Recording from an operator's takeover to the end of that sub-task, as a demonstration.

What the policy does after the correction is kept too, so that the episode has a true ending.
"""

import math

from skillweave_collect.recorder import Recorder
from skillweave_core.task import Task

BRAKING_S = 0.3  # the policy's last motion is no part of the correction
STATUS_DELAY_S = 0.5  # the status may overtake the decision that ended the sub-task


class Corrections:
    """Starts and ends the recorder's takes. `now` is in seconds on the recorder's clock."""

    def __init__(self, recorder: Recorder, task: Task) -> None:
        self._recorder = recorder
        self._task = task
        self._was_paused, self._start_at, self._running_at = False, math.inf, 0.0

    def follow_task(self, subtask: str, is_paused: bool, now: float) -> None:
        """`subtask` is empty while no task runs."""
        recorder = self._recorder
        if is_paused and not self._was_paused:
            recorder.interrupt(now, "The policy went wrong again after this correction.")
            recorder.subtask, self._start_at = self._task.subtask(subtask), now + BRAKING_S
        elif self._was_paused and not is_paused and not recorder.has_moved:
            recorder.interrupt(now, "The operator did not move the robot.")
        self._was_paused = is_paused
        if is_paused and now >= self._start_at:
            with recorder.telling_of_failure():  # and it is tried again
                recorder.start(now)
                self._start_at = math.inf
        if subtask == recorder.subtask.name:
            self._running_at = now
        elif now > self._running_at + STATUS_DELAY_S:
            recorder.interrupt(now, "The sub-task did not come to its end.")

    def follow_decision(self, subtask: str, ended: bool, trouble: str, now: float) -> None:
        recorder = self._recorder
        if trouble:
            recorder.interrupt(now, trouble)
        elif ended and recorder.is_recording and subtask == recorder.subtask.name:
            with recorder.telling_of_failure():
                recorder.save(now)
