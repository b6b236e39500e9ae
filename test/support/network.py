"""A second computer across a cable, and stock ROS 2 nodes. For use inside private namespaces."""

import subprocess
import sys

from rig import eventually

NEAR, FAR = "192.0.2.1", "192.0.2.2"
# It has none of our settings, and is even told where to look. It sends a goal if it can.
STOCK_NODE = f"""
import os, time, rclpy
from rclpy.action import ActionClient
from skillweave_msgs.action import ExecuteTask
del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", ROS_STATIC_PEERS="{NEAR}")
rclpy.init()
node = rclpy.create_node("stock")
action = ActionClient(node, ExecuteTask, "/execute_task")
time.sleep(3)
print(*node.get_node_names(), *dict(node.get_topic_names_and_types()))
if action.server_is_ready():
    goal = action.send_goal_async(ExecuteTask.Goal(subtasks=["reach"]))
    rclpy.spin_until_future_complete(node, goal, timeout_sec=30)
    ending = goal.result().get_result_async()
    rclpy.spin_until_future_complete(node, ending, timeout_sec=30)
    print(f"code={{ending.result().result.code}}")
"""


def found_by_a_stock_node(within=()):
    command = [*within, sys.executable, "-c", STOCK_NODE]
    return set(subprocess.check_output(command, text=True).split())


def ip(words, within=()):
    subprocess.run([*within, "ip", *words.split()], check=True)


def far_computer(stack):
    """The start of a command that runs there. It shares no memory with this one."""
    script = "mount -t tmpfs tmpfs /dev/shm && echo && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    host = stack.enter_context(subprocess.Popen(["unshare", "-nm", "sh", "-c", script], **pipes))
    host.stdout.readline()
    far = ["nsenter", "--net", "--mount", f"--target={host.pid}"]
    ip(f"link add near type veth peer name far netns {host.pid}")
    for name, address, within in (("near", NEAR, ()), ("far", FAR, far)):
        ip(f"address add {address}/24 dev {name}", within)
        ip(f"link set {name} addrgenmode none", within)  # or IPv6 would send packets of its own
        ip(f"link set {name} up", within)
    ip("link set lo up", far)
    # The kernel takes up to a second to call a link running. A node that starts sooner ignores it.
    for name, within in (("near", ()), ("far", far)):
        show = [*within, "ip", "link", "show", name]
        eventually(lambda show=show: b"state UP" in subprocess.check_output(show))
    return far
