"""Runs one skill from a ROS 2 node: python own_node.py SUBTASK"""

import sys

import rclpy
from rclpy.action import ActionClient
from skillweave_msgs.action import ExecuteTask

rclpy.init()
node = rclpy.create_node("my_node")
client = ActionClient(node, ExecuteTask, "execute_task")
client.wait_for_server()  # it is offered once the whole graph is ready

accepted = client.send_goal_async(ExecuteTask.Goal(subtasks=[sys.argv[1]]))
rclpy.spin_until_future_complete(node, accepted)
if not accepted.result().accepted:
    sys.exit("Another goal is running.")

ended = accepted.result().get_result_async()
rclpy.spin_until_future_complete(node, ended)
result = ended.result().result
print(result.message)
sys.exit(result.code != ExecuteTask.Result.FINISHED)
