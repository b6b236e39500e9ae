"""What the files in `launch/` share. It is imported before the virtual environment is adopted."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from skillweave import DATA_VARIABLE, DEFAULT_DATA
from skillweave.graph.interpreter import adopt_virtual_environment

if TYPE_CHECKING:
    from skillweave.graph.backends import Backend
    from skillweave.graph.node_spec import NodeSpec
    from skillweave.project import Project

# A name, a default or None if it is required, the choices if there are any, and a description.
Argument = tuple[str, str | None, list[str] | None, str]
Graph = Callable[["Project", "Backend", dict[str, str]], "list[NodeSpec]"]

_DATA = os.environ.get(DATA_VARIABLE) or str(DEFAULT_DATA)
SHARED: list[Argument] = [
    ("task", "", None, "A shipped task, or a task file. By default nut, unless the robot is real."),
    ("backend", "sim", ["sim", "emulated", "real"], "What stands behind the robot's topics."),
    ("hardware", "", None, "A hardware file."),
    ("arm_address", "", None, "The xArm control box's IPv4 address."),
    ("hand_port", "", None, "The hand's /dev/serial/by-id path."),
    ("data", _DATA, None, "The folder of demonstrations, policies and reports."),
    ("namespace", "", None, "The ROS namespace, unless one has been pushed."),
    ("state_publisher", "auto", ["auto", "true", "false"], "Start robot_state_publisher."),
    ("rviz", "false", ["true", "false"], "Show the robot in rviz."),
]
# In the order of the fields of `Devices`.
DEVICES: list[Argument] = [
    ("teleop", "", None, "A teleoperation file."),
    ("input", "", None, "What drives the wrist: keyboard, spacemouse or joy."),
    ("hand_camera", "", None, "The camera that sees your hand."),
    ("hand_model", "", None, "MediaPipe's hand model."),
]


def launch_description(arguments: Sequence[Argument], graph: Graph) -> LaunchDescription:
    def nodes(context: Any) -> list[Any]:
        python = adopt_virtual_environment()
        from skillweave.graph.backends import Backend
        from skillweave.graph.launch_actions import launch_actions
        from skillweave.graph.launch_viewers import viewer_actions
        from skillweave.project import Project
        from skillweave_core.ros.namespace import choose_namespace, current_namespace

        given = context.launch_configurations
        choose_namespace(given.get("ros_namespace") or given["namespace"] or current_namespace())
        devices = (given[key] or None for key in ("hardware", "arm_address", "hand_port"))
        backend = Backend(given["backend"], *devices)
        project = Project.open(backend.task(given["task"]), Path(given["data"]))
        wanted = given["state_publisher"], given["rviz"] == "true"
        viewers = viewer_actions(project.robot, backend, *wanted)
        return [*launch_actions(graph(project, backend, given), python), *viewers]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, default, choices, text in (*arguments, *SHARED)
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])
