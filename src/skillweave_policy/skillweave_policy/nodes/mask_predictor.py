"""Publishes each object's mask for each camera image, stamped as that image."""

from functools import partial

from sensor_msgs.msg import Image
from skillweave_msgs.msg import TaskStatus
from std_msgs.msg import UInt32

from skillweave_core.frames import mask_topic
from skillweave_core.messages import Message, decode_image, image_type
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.mask_predictor import TaskMasks
from skillweave_policy.nodes.policy_sets import policy_folders
from skillweave_policy.skills import load_skills


class MaskPredictorNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("mask_predictor")
        self._sets = [
            TaskMasks(load_skills(self.robot, self.task.subtasks, folder))
            for folder in policy_folders(self)
        ]
        self._masks = self._sets[0]
        # Before a trial's goal, so that even its first masks are from its own predictor.
        self.create_subscription(UInt32, names.POLICY_SET, self._choose, 1)
        self._status = TaskStatus()
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._heed, 1)
        self._outputs = {
            (camera, name): self.create_publisher(Image, mask_topic(camera, name), 5)
            for camera in self.robot.cameras
            for name in self.task.masked_objects
        }
        for camera, topic in self.robot.cameras.items():
            self.subscribe_to_sensor(
                image_type(topic), topic, partial(self._segment, camera), depth=2
            )

    def _choose(self, index: Message) -> None:
        if index.data < len(self._sets):
            self._masks = self._sets[index.data]

    def _heed(self, status: Message) -> None:
        self._status = status

    def _segment(self, camera: str, image: Message) -> None:
        view = self.robot.framed(camera, decode_image(image))
        masks = self._masks.of_view(self._status.subtask, camera, view)
        for name in self.task.masked_objects:
            self._outputs[camera, name].publish(LIVE_MESSAGES.image(image.header, masks[name]))


def main() -> None:
    run_node(MaskPredictorNode)


if __name__ == "__main__":
    main()
