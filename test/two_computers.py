"""Run inside private namespaces: the robot's graph here, and its policy servers across a cable."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.srv import JudgeSubtask

from graph_client import client_of
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave.project import Project
from skillweave_core.ros import names

NEAR, FAR = "192.0.2.1", "192.0.2.2"
# What a node with stock settings on the far computer can find, even when told where to look.
STOCK_NODE = f"""
import os, time, rclpy
del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", ROS_STATIC_PEERS="{NEAR}")
rclpy.init()
node = rclpy.create_node("stock")
time.sleep(3)
print(*node.get_node_names())
"""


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
        ip(f"link set {name} up", within)
    ip("link set lo up", far)
    return far


def assert_reaches(client):
    client.reset("reach")
    result = client.result(client.send(subtasks=["reach"]).get_result_async()).result
    assert result.code == ExecuteTask.Result.FINISHED, result.message
    assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="reach").achieved


def main():
    project = Project.open("nut", Path(sys.argv[1]))
    with ExitStack() as stack:
        far = far_computer(stack)
        serve = [*far, sys.executable, "-m", "skillweave", "serve", "nut", "--bundled"]
        stack.callback(stack.enter_context(subprocess.Popen([*serve, "--peer", NEAR])).terminate)
        nodes = execution_graph(project, project.policies(True), Backend(), 0, None, peer=FAR)
        client = stack.enter_context(client_of(project.robot, nodes))
        client.until(client.action.server_is_ready)
        assert_reaches(client)

        opened = [
            name
            for name, process in client.processes.items()
            if any(c.laddr.ip != "127.0.0.1" for c in psutil.Process(process.pid).net_connections())
        ]
        assert opened == ["sequencer"]
        found = subprocess.check_output([*far, sys.executable, "-c", STOCK_NODE], text=True).split()
        assert "policy_reach" in found and not {"twin", "console", "mask_predictor"} & set(found)

        client.reset("unscrew")
        goal = client.start_unscrewing()
        ip("link set far down", far)
        result = client.result(goal.get_result_async()).result
        assert result.code == ExecuteTask.Result.POLICY_FAILED, result.message
        client.assert_holds()
        ip("link set far up", far)
        client.keep(3)
        assert_reaches(client)


if __name__ == "__main__":
    main()
