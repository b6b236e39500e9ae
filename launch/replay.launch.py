"""Publish a bag into the graph: ros2 launch skillweave replay.launch.py bag:=PATH"""

from pathlib import Path

from skillweave.graph.launch_arguments import launch_description

ARGUMENTS = [
    ("bag", None, None, "A bag's folder, or one of its files."),
    ("topics", "", None, "Further topics to publish, separated by spaces."),
    ("topic_map", "", None, "A topic map. By default, the nearest topics.yaml."),
    ("move", "false", ["true", "false"], "Send the bag's commands to the backend's robot."),
]


def _graph(project, backend, given):
    from skillweave.graph.description import replay_graph

    topic_map = Path(given["topic_map"]) if given["topic_map"] else None
    bag, topics, move = Path(given["bag"]), given["topics"].split(), given["move"] == "true"
    return replay_graph(project, bag, topic_map, topics, backend, move)


def generate_launch_description():
    return launch_description(ARGUMENTS, _graph)
