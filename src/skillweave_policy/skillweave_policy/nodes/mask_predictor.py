"""Publishes each object's mask for each camera image, stamped as that image."""

from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image

from skillweave_core.files import MASK_PREDICTOR
from skillweave_core.frames import mask_topic
from skillweave_core.messages import Message, decode_image, image_type
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.mask_predictor import MaskPredictor


class MaskPredictorNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("mask_predictor")
        folder = Path(self.setting("policies", str)) / MASK_PREDICTOR
        self._predictor = MaskPredictor(folder, self.robot, self.task.masked_objects)
        # On a GPU, the first call takes seconds.
        self._predictor.masks(dict.fromkeys(self.robot.cameras, np.zeros((8, 8, 3), np.uint8)))
        self._outputs = {
            (camera, name): self.create_publisher(Image, mask_topic(camera, name), 5)
            for camera in self.robot.cameras
            for name in self.task.masked_objects
        }
        for camera, topic in self.robot.cameras.items():
            self.subscribe_to_sensor(
                image_type(topic), topic, partial(self._segment, camera), depth=2
            )

    def _segment(self, camera: str, image: Message) -> None:
        masks = self._predictor.predict(camera, decode_image(image))
        for name in self.task.masked_objects:
            self._outputs[camera, name].publish(LIVE_MESSAGES.image(image.header, masks[name]))


def main() -> None:
    run_node(MaskPredictorNode)


if __name__ == "__main__":
    main()
