"""Run inside private namespaces: a default graph, on a computer whose cable leads everywhere."""

import sys
from contextlib import ExitStack
from pathlib import Path

import psutil

from graph_client import client_of
from network import FAR, far_computer, found_by_a_stock_node, ip
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave.project import Project


def packets_sent():
    return psutil.net_io_counters(pernic=True)["near"].packets_sent


def main():
    project = Project.open("nut", Path(sys.argv[1]))
    with ExitStack() as stack:
        far = far_computer(stack)
        ip(f"route add default via {FAR}")
        nodes = execution_graph(project, project.policies(True), Backend(), 0, None)
        client = stack.enter_context(client_of(project.robot, nodes))
        client.until_plans_work("reach")
        client.reset("reach")
        assert packets_sent() == 0

        ours = {"twin", "sequencer", "/joint_states", "/camera/wrist/image_raw", "code=0"}
        assert found_by_a_stock_node(far) & {"stock", *ours} == {"stock"}
        assert ours <= found_by_a_stock_node()
        assert packets_sent() > 0  # stock nodes do call out


if __name__ == "__main__":
    main()
