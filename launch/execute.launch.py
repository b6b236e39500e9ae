"""Execute a task: ros2 launch skillweave execute.launch.py task:=nut bundled:=true"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from skillweave import DEFAULT_DATA
from skillweave.graph.interpreter import adopt_virtual_environment

ARGUMENTS = [
    ("task", "nut", None, "A shipped task, or the path of a task file."),
    ("backend", "sim", ["sim", "emulated", "real"], "What stands behind the robot's topics."),
    ("hardware", "", None, "A hardware file."),
    ("arm_address", "", None, "The xArm control box's IPv4 address."),
    ("hand_port", "", None, "The hand's /dev/serial/by-id path."),
    ("data", str(DEFAULT_DATA), None, "The folder of demonstrations, policies and reports."),
    ("bundled", "auto", ["auto", "true", "false"], "auto: only if you have trained no policies."),
    ("steering", "on", ["on", "off"], "Terminal steering."),
    ("seed", "0", None, "Seeds the twin's scene and the policies."),
    ("episodes", "1", None, "Rollouts to run and report. With 0, wait for ExecuteTask goals."),
]


def _nodes(context):
    python = adopt_virtual_environment()
    from skillweave.graph.backends import Backend
    from skillweave.graph.description import Rollouts, execution_graph, new_run_folder
    from skillweave.graph.launch_actions import launch_actions
    from skillweave.project import Project

    given = context.launch_configurations
    project = Project.open(given["task"], Path(given["data"]))
    # The bundled policies know only the twin, so a real robot gets them only when asked.
    untrained = not project.folder.policies.exists() and given["backend"] != "real"
    policies = project.policies({"auto": untrained, "true": True, "false": False}[given["bundled"]])
    rollouts = None
    if episodes := int(given["episodes"]):
        rollouts = Rollouts(new_run_folder(project), episodes, given["steering"] == "on")
    backend = Backend(
        *(given[key] or None for key in ("backend", "hardware", "arm_address", "hand_port"))
    )
    graph = execution_graph(project, policies, backend, int(given["seed"]), rollouts)
    return launch_actions(graph, python)


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, default, choices, text in ARGUMENTS
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
