"""Publishes a SpaceMouse as sensor_msgs/Joy."""

import time

from sensor_msgs.msg import Joy

from skillweave_collect.teleop.spacemouse import SpaceMouse
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_hw.hardware import DeviceError

PERIOD_S, RETRY_S = 1 / 60, 1.0


class SpaceMouseNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("spacemouse")
        self._device = SpaceMouse()
        self._device.read()  # one that is missing from the start is an error, not a wait
        self._retry_at = 0.0
        self._joy = self.create_publisher(Joy, names.JOY, 10)
        self.every(PERIOD_S, self._poll)

    def close(self) -> None:
        self._device.close()

    def _poll(self) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            axes, buttons = self._device.read()
        except DeviceError as error:
            self.get_logger().error(str(error), throttle_duration_sec=10)
            self._retry_at = time.monotonic() + RETRY_S
            return
        self._joy.publish(Joy(header=LIVE_MESSAGES.header(self.now()), axes=axes, buttons=buttons))


def main() -> None:
    run_node(SpaceMouseNode)


if __name__ == "__main__":
    main()
