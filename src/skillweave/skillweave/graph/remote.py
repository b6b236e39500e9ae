"""One request to the running graph: python -m skillweave.graph.remote COMMAND [VALUE]"""

import atexit
import sys

import rclpy
from skillweave_msgs.srv import CommandRobot, InjectFault

from skillweave_core.ros import names
from skillweave_core.ros.node import GraphNode

DISCOVERY_S, REPLY_S = 5.0, 30.0


def main() -> None:
    command, value = sys.argv[1:3]
    kind, service, fields = CommandRobot, names.COMMAND_ROBOT, {"command": command, "pose": value}
    request = kind.Request(**fields, speed_scale=float(value) if command == "speed" else 0.0)
    remedy = "Start one with `skillweave robot up` or `skillweave run`."
    if command == "start":
        service, remedy = names.START_ROLLOUT, "Start one with `skillweave run --backend real`."
    elif command == "fault":
        kind, service, request = InjectFault, names.INJECT_FAULT, InjectFault.Request(fault=value)
        remedy = "Start one with --backend emulated."

    rclpy.init()
    node = GraphNode("skillweave_remote")
    atexit.register(rclpy.shutdown)
    atexit.register(node.destroy_node)  # so that the graph need not find out that it has gone
    client = node.create_client(kind, service)
    if not client.wait_for_service(DISCOVERY_S):
        sys.exit(
            f"error: No graph offers {service} in this ROS_DOMAIN_ID and the namespace "
            f"{node.get_namespace()}. {remedy} For a graph elsewhere, give its --namespace."
        )
    reply = client.call_async(request)
    rclpy.spin_until_future_complete(node, reply, timeout_sec=REPLY_S)
    if (response := reply.result()) is None:
        sys.exit(f"error: {service} gave no answer. Look at the graph's own messages.")
    if response.code != response.OK:
        sys.exit(f"error: {response.message}")
    print(response.message)


if __name__ == "__main__":
    main()
