"""The node that does in the twin what a person does between takes: it sets the scene anew."""

import math
import random

from skillweave_msgs.msg import RecorderStatus

from skillweave.graph.preparation import Preparation
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import START_UP_S, TaskNode, run_node

SEEDS = range(3 * 2**30, 2**32)  # beyond those of any rollout


class SceneSetterNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("scene_setter")
        self._preparation = Preparation(self)
        self._recorder: Message = RecorderStatus()
        self._is_due = False
        self.create_subscription(RecorderStatus, names.RECORDER_STATUS, self._heed, 10)

    def work(self) -> None:
        self.wait(self._preparation.is_ready, "the graph to start", START_UP_S)
        while True:
            self.wait(
                lambda: self._is_due and not self._recorder.recording, "a take to end", math.inf
            )
            self._is_due = False
            subtask, is_guided = self._recorder.subtask, self._recorder.modality == "kinesthetic"
            try:
                if not self._preparation.set_scene(subtask, random.choice(SEEDS), is_guided):
                    self._is_due = True
                    self._preparation.await_person()
            except SkillWeaveError as error:
                self._is_due = True
                self.get_logger().warning(f"The scene could not be set yet. {error}")

    def _heed(self, status: Message) -> None:
        before, self._recorder = self._recorder, status
        is_new = (before.subtask, before.takes_ended) != (status.subtask, status.takes_ended)
        self._is_due = (self._is_due or is_new) and not status.recording


def main() -> None:
    run_node(SceneSetterNode)


if __name__ == "__main__":
    main()
