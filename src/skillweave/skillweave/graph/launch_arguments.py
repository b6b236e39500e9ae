"""What the files in `launch/` share. It is imported before the virtual environment is adopted."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from skillweave import DEFAULT_DATA
from skillweave.graph.interpreter import adopt_virtual_environment

if TYPE_CHECKING:
    from skillweave.graph.backends import Backend
    from skillweave.graph.node_spec import NodeSpec
    from skillweave.project import Project

# A name, a default or None if it is required, the choices if there are any, and a description.
Argument = tuple[str, str | None, list[str] | None, str]
Graph = Callable[["Project", "Backend", dict[str, str]], "list[NodeSpec]"]

SHARED: list[Argument] = [
    ("task", "nut", None, "A shipped task, or the path of a task file."),
    ("backend", "sim", ["sim", "emulated", "real"], "What stands behind the robot's topics."),
    ("hardware", "", None, "A hardware file."),
    ("arm_address", "", None, "The xArm control box's IPv4 address."),
    ("hand_port", "", None, "The hand's /dev/serial/by-id path."),
    ("data", str(DEFAULT_DATA), None, "The folder of demonstrations, policies and reports."),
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
        from skillweave.project import Project

        given = context.launch_configurations
        project = Project.open(given["task"], Path(given["data"]))
        devices = (given[key] or None for key in ("hardware", "arm_address", "hand_port"))
        return launch_actions(graph(project, Backend(given["backend"], *devices), given), python)

    declarations = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, default, choices, text in (*arguments, *SHARED)
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])
