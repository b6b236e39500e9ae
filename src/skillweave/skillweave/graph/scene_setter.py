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
        self._seen: tuple[str, int] | None = None
        self._due: Message | None = None
        self.create_subscription(RecorderStatus, names.RECORDER_STATUS, self._heed, 10)

    def work(self) -> None:
        self.wait(self._preparation.is_ready, "the graph to start", START_UP_S)
        while True:
            self.wait(lambda: self._due, "a take to end", math.inf)
            status, self._due = self._due, None
            assert status is not None
            command = "guide" if status.modality == "kinesthetic" else "enable"
            try:
                self._preparation.prepare(status.subtask, random.choice(SEEDS), command)
            except SkillWeaveError as error:  # such as a fault that is being rehearsed
                self.get_logger().warning(f"The scene could not be set. {error}")

    def _heed(self, status: Message) -> None:
        seen, self._seen = self._seen, (status.subtask, status.takes_ended)
        if status.recording:
            self._due = None
        elif seen != self._seen:
            self._due = status


def main() -> None:
    run_node(SceneSetterNode)


if __name__ == "__main__":
    main()
