"""Publishes one camera: raw, or as JPEG if its topic ends in /compressed."""

import time
from collections.abc import Callable, Iterator

from diagnostic_msgs.msg import DiagnosticStatus

from skillweave_core.arrays import Pixels
from skillweave_core.messages import image_type
from skillweave_core.ros.conversions import LIVE_MESSAGES, message_class
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_core.streams import SLOW_SHARE
from skillweave_hw.camera import Camera
from skillweave_hw.hardware import DeviceError, Hardware
from skillweave_hw.nodes.health import Health

RETRY_S = 0.5


def pictures(
    node: TaskNode, camera: Camera, on_loss: Callable[[str], None] = lambda _: None
) -> Iterator[tuple[float, Pixels]]:
    """Each stamp and image until the node is to end, waiting while the camera is unplugged."""
    while True:
        node.exit_if_signalled()
        try:
            yield camera.read()
        except DeviceError as error:
            node.get_logger().error(str(error), throttle_duration_sec=5)
            on_loss(str(error))
            time.sleep(RETRY_S)


class CameraNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("camera")
        self._name = self.setting("camera", str)
        hardware = Hardware.model_validate_json(self.setting("hardware", str))
        self._camera = Camera(hardware.cameras[self._name], self.robot.rate_hz)
        self._camera.read()  # a camera that is missing from the start is an error, not a wait
        self._topic = topic = self.robot.cameras[self._name]
        self._images = self.create_publisher(message_class(image_type(topic)), topic, 1)
        self._health = Health(self)

    def work(self) -> None:
        since, frames = time.monotonic(), 0
        for stamp, image in pictures(self, self._camera, self._report_loss):
            header = LIVE_MESSAGES.header(stamp, self._name)
            self._images.publish(LIVE_MESSAGES.camera_image(self._topic, header, image))
            frames += 1
            if (elapsed := time.monotonic() - since) > 1:
                is_slow = frames / elapsed < SLOW_SHARE * self.robot.rate_hz
                level = DiagnosticStatus.WARN if is_slow else DiagnosticStatus.OK
                summary = "Too slow. Add light, or use another USB bus." if is_slow else "streaming"
                self._health.publish(level, summary, {"rate_hz": frames / elapsed})
                since, frames = time.monotonic(), 0

    def close(self) -> None:
        self._camera.close()

    def _report_loss(self, cause: str) -> None:
        self._health.publish(DiagnosticStatus.ERROR, cause, {})


def main() -> None:
    run_node(CameraNode)


if __name__ == "__main__":
    main()
