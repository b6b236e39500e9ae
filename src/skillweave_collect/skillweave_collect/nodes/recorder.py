"""Records takes on request, and tells how the streams are doing."""

from contextlib import ExitStack
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from skillweave_msgs.msg import RecorderStatus, RobotStatus, StreamHealth
from skillweave_msgs.srv import Record

from skillweave_collect.recorder import Recorder
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.messages import (
    Message,
    optional_topics,
    recorded_topics,
)
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_core.streams import problems
from skillweave_hw.gate import State

STATUS_PERIOD_S, WARNING_PERIOD_S = 0.2, 3.0
QUEUE_DEPTH = 200  # messages of each topic that may wait while this process is held up


class RecorderNode(TaskNode):
    def __init__(self, name: str = "recorder", are_corrections: bool = False) -> None:
        super().__init__(name)
        folder = TaskFolder(Path(self.setting("folder", str)))
        subtasks = [self.task.subtask(each) for each in self.setting("subtasks", str).split()]
        self._wanted = self.setting("demonstrations", int)
        self._lock = ExitStack()
        self._lock.enter_context(folder.locked())
        pairs = () if are_corrections else pairwise(self.task.subtasks)
        successors = {first.name: second for first, second in pairs if second in subtasks}
        self._recorder = recorder = Recorder(
            self.robot, subtasks, folder, are_corrections, successors
        )
        self._printed = ""
        self._warned_at = 0.0

        topics = recorded_topics(self.robot) | optional_topics(self.robot)
        self.subscribe_to_records(topics, recorder.hear, QUEUE_DEPTH)
        self.create_subscription(
            RobotStatus, names.ROBOT_STATUS, lambda m: recorder.heed(State(m.state), m.cause), 10
        )
        self._status = self.create_publisher(RecorderStatus, names.RECORDER_STATUS, 10)
        self.create_service(Record, names.RECORD, self._command)
        self.every(STATUS_PERIOD_S, self._supervise)

    def close(self) -> None:
        self._recorder.interrupt(self.now(), "The graph was shut down in mid-take.")
        self._print(self._recorder.message)
        self._lock.close()

    def after_clock_jump(self, cause: str) -> None:
        self._recorder.restart_streams(self.now(), cause)

    def _command(self, request: Message, response: Message) -> Message:
        recorder = self._recorder
        commands = {
            request.START: recorder.start,
            request.SAVE: recorder.save,
            request.START_OR_SAVE: recorder.start_or_save,
            request.DISCARD: recorder.discard,
            request.REDO: recorder.redo,
            request.UNDO: recorder.undo,
            request.NEXT_SUBTASK: recorder.next_subtask,
        }
        try:
            if request.command not in commands:
                raise SkillWeaveError("Give one of the commands in skillweave_msgs/srv/Record.")
            commands[request.command](self.now())
        except (SkillWeaveError, OSError) as error:
            recorder.tell(str(error), failed=True)
            response.code = response.REFUSED
        response.message, self._printed = recorder.message, ""
        self._publish_status()
        return response

    def _supervise(self) -> None:
        self._recorder.supervise(self.now())
        self._publish_status()

    def _publish_status(self) -> None:
        recorder, now = self._recorder, self.now()
        health = recorder.health(now)
        status = RecorderStatus(
            subtask=recorder.subtask.name,
            modality=recorder.modality,
            recording=recorder.is_recording,
            seconds=recorder.seconds(now),
            count=recorder.count,
            wanted=self._wanted,
            takes_ended=recorder.takes_ended,
            message=recorder.message,
            failed=recorder.failed,
            streams=[StreamHealth(**asdict(report)) for report in health],
        )
        self._status.publish(status)
        self._print(recorder.message)
        if recorder.is_recording and problems(health) and now > self._warned_at + WARNING_PERIOD_S:
            self._warned_at = now
            print("\aWarning:", *problems(health), flush=True)

    def _print(self, message: str) -> None:
        if message != self._printed:
            print("\a" * self._recorder.failed + message, flush=True)
        self._printed = message


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
