"""Publishes the landmarks of the operator's hand, while it is in view."""

from geometry_msgs.msg import Point, Pose, PoseArray

from skillweave_collect.teleop.hand_tracker import HandTracker
from skillweave_collect.teleop.settings import Teleop
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_hw.camera import Camera
from skillweave_hw.hardware import CameraSettings
from skillweave_hw.nodes.camera import pictures


class HandTrackerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("hand_tracker")
        settings = Teleop.model_validate_json(self.setting("teleop", str)).fingers
        device = CameraSettings(device=str(settings.camera))
        self._camera = Camera(device, self.robot.rate_hz, any_size=True)
        self._camera.read()  # a camera that is missing from the start is an error, not a wait
        self._tracker = HandTracker(settings)
        self._landmarks = self.create_publisher(PoseArray, names.HAND_LANDMARKS, 1)

    def work(self) -> None:
        for stamp, picture in pictures(self, self._camera):
            if (points := self._tracker.landmarks(stamp, picture)) is not None:
                poses = [Pose(position=Point(x=x, y=y, z=z)) for x, y, z in points.tolist()]
                self._landmarks.publish(PoseArray(header=LIVE_MESSAGES.header(stamp), poses=poses))

    def close(self) -> None:
        self._camera.close()
        self._tracker.close()


def main() -> None:
    run_node(HandTrackerNode)


if __name__ == "__main__":
    main()
