"""Record demonstrations: ros2 launch skillweave collect.launch.py mode:=teleop"""

from skillweave.graph.launch_arguments import launch_description

ARGUMENTS = [
    ("mode", "auto", ["auto", "teleop", "kinesthetic"], "auto: as the task file says."),
    ("subtask", "", None, "Only this one. By default, all those of that mode."),
    ("demonstrations", "100", None, "How many are wanted for each sub-task."),
    ("teleop", "", None, "A teleoperation file."),
    ("input", "", None, "What drives the wrist: keyboard, spacemouse or joy."),
    ("hand_camera", "", None, "The camera that sees your hand."),
    ("hand_model", "", None, "MediaPipe's hand model."),
]


def _graph(project, backend, given):
    from skillweave.graph.description import Devices, collection_graph

    subtasks = project.subtasks(given["subtask"].split())
    mode = None if given["mode"] == "auto" else given["mode"]
    devices = Devices(*(given[k] or None for k in ("teleop", "input", "hand_camera", "hand_model")))
    return collection_graph(project, backend, subtasks, mode, devices, int(given["demonstrations"]))


def generate_launch_description():
    return launch_description(ARGUMENTS, _graph)
