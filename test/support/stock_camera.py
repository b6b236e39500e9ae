"""Cameras with none of our settings start one after another, while a node of ours listens.

Run it in a network of its own, with a task file and a robot file.
"""

import os
import subprocess
import sys

import rclpy

from skillweave_core.messages import IMAGE
from skillweave_core.ros.discovery import LOOPBACK_ENVIRONMENT
from skillweave_core.ros.node import TaskNode

COUNT = 30
CAMERA = f"""
import array, os, sys, time, rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
rclpy.init()
node = rclpy.create_node("stock")
qos = QoSProfile(depth={COUNT}, reliability=ReliabilityPolicy[sys.argv[1]])
images = node.create_publisher(Image, "/image_raw", qos)
while not images.get_subscription_count():
    time.sleep(0.05)
data = array.array("B", bytes(int(sys.argv[2])))
for number in range({COUNT}):
    images.publish(Image(height=number, data=data))
    time.sleep(1 / 30)
sys.stdin.read()
node.destroy_node()
"""


def heard_from_a_camera(node, heard, reliability, size, is_enough):
    heard.clear()
    command = [sys.executable, "-c", CAMERA, reliability, str(size)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as camera:
        try:
            node.wait(is_enough, f"a {reliability} camera", timeout_s=60)
        except BaseException:
            camera.kill()
            raise


def main(task_file, robot_file):
    os.environ.update(LOOPBACK_ENVIRONMENT)
    files = ["-p", f"task_file:={task_file}", "-p", f"robot_file:={robot_file}"]
    rclpy.init(args=["--ros-args", *files])
    node, heard = TaskNode("listener"), []
    sensor = node.subscribe_to_sensor(IMAGE, "/image_raw", lambda m: heard.append(m.height), COUNT)
    heard_from_a_camera(node, heard, "BEST_EFFORT", 100, lambda: heard)
    node.wait(lambda: sensor.current.qos_profile.reliability.name == "RELIABLE", "its end", 60)
    heard_from_a_camera(node, heard, "RELIABLE", 640 * 480 * 3, lambda: COUNT - 1 in heard)
    assert heard == list(range(COUNT)), heard
    node.destroy_subscription(sensor)
    assert not [*node.subscriptions]


if __name__ == "__main__":
    main(*sys.argv[1:])
