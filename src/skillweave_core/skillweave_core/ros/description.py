"""The robot's URDF on the graph, for viewers."""

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode
from skillweave_core.urdf import urdf_of

DISCOVERY_S = 2.0
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def offer_description(node: TaskNode) -> None:
    """Only where nobody else does: ros2_control reads the robot's own from the same topic."""
    if not node.robot.has_kinematics:
        return
    description = String(data=urdf_of(node.robot))

    def publish() -> None:
        node.destroy_timer(timer)
        if not node.get_publishers_info_by_topic(names.ROBOT_DESCRIPTION):
            node.create_publisher(String, names.ROBOT_DESCRIPTION, LATCHED).publish(description)

    timer = node.create_timer(DISCOVERY_S, publish)
