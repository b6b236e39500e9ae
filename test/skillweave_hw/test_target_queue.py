"""A robot node that is short of time must not fall behind its targets."""

from contextlib import nullcontext

import pytest
import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions
from trajectory_msgs.msg import JointTrajectory

from rig import eventually
from skillweave_hw.gate import Gate
from skillweave_hw.nodes.robot import RobotNode

pytestmark = pytest.mark.realtime


class Listener(RobotNode):
    def __init__(self):
        super().__init__("listener")
        self.sources = []
        self._gate = Gate(self.robot, self.robot.home, self.robot.period)
        self._gate.submit = lambda targets, now, source: self.sources.append(source)
        self.offer_robot(poses={})

    def gate(self):
        return nullcontext(self._gate)

    async def switch(self, command):
        raise NotImplementedError


def test_one_spin_takes_every_waiting_target_in_order(project):
    """Taken one a spin, a jog key's targets were past before a slow twin saw them."""
    files = ["-p", f"task_file:={project.task_file}", "-p", f"robot_file:={project.robot_file}"]
    rclpy.init(args=["--ros-args", *files], signal_handler_options=SignalHandlerOptions.NO)
    node = Listener()
    try:
        publisher = node.create_publisher(JointTrajectory, project.robot.topics.joint_targets, 8)
        eventually(publisher.get_subscription_count)
        for name in "abcdef":
            message = JointTrajectory()
            message.header.frame_id = name
            publisher.publish(message)
        assert publisher.wait_for_all_acked(Duration(seconds=30))
        node.wait(lambda: node.sources, "the targets")
        assert node.sources == [*"abcdef"]
    finally:
        node.destroy_node()
        rclpy.shutdown()
