"""Run inside private namespaces: the robot's graph here, and its policy servers across a cable."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.srv import JudgeSubtask

from graph_client import client_of
from network import FAR, NEAR, far_computer, found_by_a_stock_node, ip
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave.project import Project
from skillweave_core.ros import names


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
        found = found_by_a_stock_node(far)
        assert "policy_reach" in found and not {"twin", "console", "mask_predictor"} & found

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
