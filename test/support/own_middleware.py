"""Run inside private namespaces: a stock camera across a cable, and a console on this side."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

from network import NEAR, far_computer
from rig import eventually
from skillweave.console.address import HOST
from skillweave.graph.description import Backend, Devices, collection_graph
from skillweave.graph.supervisor import running
from skillweave.project import Project
from skillweave_core.ros.discovery import MIDDLEWARE_VARIABLE

CAMERA = """
import rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("far_camera")
images = node.create_publisher(Image, "/camera/wrist/image_raw", 1)
picture = Image(height=48, width=64, encoding="rgb8", step=192, data=bytes(48 * 192))
node.create_timer(1 / 30, lambda: images.publish(picture))
rclpy.spin(node)
"""


def shows_a_picture(port):
    try:
        with urlopen(f"http://{HOST}:{port}/view?camera=wrist") as reply:
            return reply.read().startswith(b"\xff\xd8")
    except URLError:
        return False


def main():
    project = Project.open("nut", Path(sys.argv[1]))
    del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
    os.environ.update({MIDDLEWARE_VARIABLE: "Own", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"})
    graph = collection_graph(project, Backend(), project.subtasks(None), None, Devices(), 2)
    (console,) = [node for node in graph if node.name == "console"]
    with ExitStack() as stack:
        command = [*far_computer(stack), sys.executable, "-c", CAMERA]
        camera = subprocess.Popen(command, env=os.environ | {"ROS_STATIC_PEERS": NEAR})
        stack.callback(stack.enter_context(camera).kill)
        stack.enter_context(running([console]))
        eventually(lambda: shows_a_picture(console.parameters["port"]), 60)


if __name__ == "__main__":
    main()
