"""robot_state_publisher and rviz as launch_ros actions. The graph runs on when they end."""

from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from skillweave.graph.backends import Backend
from skillweave.graph.environment import ros_environment
from skillweave.project import SHIPPED
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.ros.namespace import current_namespace
from skillweave_core.urdf import urdf_of
from skillweave_hw.hardware import XarmSettings

STATE_PUBLISHER, RVIZ = "robot_state_publisher", "rviz2"
# Two robots' links have the same names, so each namespace has transforms of its own.
OWN_TRANSFORMS = [("/tf", "tf"), ("/tf_static", "tf_static")]


def viewer_actions(robot: Robot, backend: Backend, state_publisher: str, rviz: bool) -> list[Any]:
    """`state_publisher` is auto, true or false."""
    actions = []
    if state_publisher == "true" or (state_publisher == "auto" and _suits(robot, backend)):
        description = ParameterValue(urdf_of(robot), value_type=str)
        actions.append(_node(STATE_PUBLISHER, parameters=[{"robot_description": description}]))
    if rviz:
        robot.require_kinematics("rviz")
        layout = str(SHIPPED / "config/rviz/robot.rviz")
        actions.append(_node(RVIZ, arguments=["-d", layout, "-f", robot.base_link]))
    return actions


def _suits(robot: Robot, backend: Backend) -> bool:
    """An arm that is reached through other ROS nodes usually brings its own."""
    if not robot.has_kinematics or STATE_PUBLISHER not in get_packages_with_prefixes():
        return False
    arm = backend.hardware().arm
    return backend.name != "real" or (isinstance(arm, XarmSettings) and arm.driver == "sdk")


def _node(package: str, **options: Any) -> Any:
    if package not in get_packages_with_prefixes():
        apt_name = package.replace("_", "-")
        raise SkillWeaveError(
            f"{package} is missing. Run: sudo apt-get install ros-jazzy-{apt_name}"
        )
    return Node(
        package=package,
        executable=package,
        namespace=current_namespace(),
        remappings=OWN_TRANSFORMS,
        additional_env=ros_environment(),
        **options,
    )
