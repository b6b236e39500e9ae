"""Record demonstrations: ros2 launch skillweave collect.launch.py mode:=teleop"""

from skillweave.graph.launch_arguments import DEVICES, launch_description

ARGUMENTS = [
    ("mode", "auto", ["auto", "teleop", "kinesthetic"], "auto: as the task file says."),
    ("subtask", "", None, "Only this one. By default, all those of that mode."),
    ("demonstrations", "100", None, "How many are wanted for each sub-task."),
    *DEVICES,
]


def _graph(project, backend, given):
    from skillweave.graph.description import Devices, collection_graph

    subtasks = project.subtasks(given["subtask"].split())
    mode = None if given["mode"] == "auto" else given["mode"]
    devices = Devices(*(given[name] or None for name, *_ in DEVICES))
    return collection_graph(project, backend, subtasks, mode, devices, int(given["demonstrations"]))


def generate_launch_description():
    return launch_description(ARGUMENTS, _graph)
