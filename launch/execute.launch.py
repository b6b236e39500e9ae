"""Execute a task: ros2 launch skillweave execute.launch.py task:=nut bundled:=true"""

from skillweave.graph.launch_arguments import DEVICES, launch_description

ARGUMENTS = [
    ("bundled", "auto", ["auto", "true", "false"], "auto: only if you have trained no policies."),
    ("steering", "on", ["on", "off"], "Terminal steering."),
    ("seed", "0", None, "Seeds the twin's scene and the policies."),
    ("episodes", "1", None, "Rollouts to run and report. With 0, wait for ExecuteTask goals."),
    ("takeover", "false", ["true", "false"], "Let an operator correct it, and record that."),
    (
        "peer",
        "",
        None,
        "The computer that runs `skillweave serve`. This opens the sequencer to it.",
    ),
    *DEVICES,
]


def _graph(project, backend, given):
    from skillweave.graph.description import Devices, Rollouts, execution_graph, new_run_folder

    # The bundled policies know only the twin, so a real robot gets them only when asked.
    untrained = not project.folder.policies.exists() and backend.name != "real"
    policies = project.policies({"auto": untrained, "true": True, "false": False}[given["bundled"]])
    rollouts = Rollouts(new_run_folder(project), int(given["episodes"]), given["steering"] == "on")
    devices = Devices(*(given[name] or None for name, *_ in DEVICES))
    operator = devices.for_takeover(given["takeover"] == "true")
    seed, peer = int(given["seed"]), given["peer"] or None
    return execution_graph(project, policies, backend, seed, rollouts, operator, peer)


def generate_launch_description():
    return launch_description(ARGUMENTS, _graph)
