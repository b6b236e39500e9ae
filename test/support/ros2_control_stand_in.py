"""Stands in for ros2_control: python ros2_control_stand_in.py JOINT...

It has a joint_state_broadcaster and a controller of each kind, with the topics, parameters and
refusals that their source has in Jazzy. The joints begin at 0.1, 0.2 and so on, and follow at once.
"""

import sys

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

PERIOD_S = 0.008
joints = sys.argv[1:]
positions = 0.1 * (1 + np.arange(len(joints)))
goal = {"positions": positions.copy(), "seconds": 0.0}


def forward(message):
    if len(message.data) != len(joints):
        sys.exit("command size does not match number of interfaces")
    goal.update(positions=np.array(message.data), seconds=0.0)


def trajectory(message):
    is_now = message.header.stamp.sec == message.header.stamp.nanosec == 0
    if sorted(message.joint_names) == sorted(joints) and message.points and is_now:
        point = message.points[-1]
        if not any(point.velocities) and not point.effort:
            wanted = [point.positions[message.joint_names.index(name)] for name in joints]
            goal.update(positions=np.array(wanted), seconds=point.time_from_start.nanosec / 1e9)


def update():
    positions[:] += (goal["positions"] - positions) * PERIOD_S / max(PERIOD_S, goal["seconds"])
    goal["seconds"] -= PERIOD_S
    state = JointState(name=joints, position=positions.tolist())
    state.header.stamp = broadcaster.get_clock().now().to_msg()
    states.publish(state)


rclpy.init()
executor = SingleThreadedExecutor()
for name, interface in (("position", "position"), ("velocity", "velocity"), ("trajectory", None)):
    executor.add_node(node := rclpy.create_node(f"{name}_controller"))
    node.declare_parameter("joints", joints)
    if interface:
        node.declare_parameter("interface_name", interface)
        node.create_subscription(Float64MultiArray, "~/commands", forward, 1)
    else:
        node.create_subscription(JointTrajectory, "~/joint_trajectory", trajectory, 1)
executor.add_node(broadcaster := rclpy.create_node("joint_state_broadcaster"))
states = broadcaster.create_publisher(JointState, "/joint_states", 1)
broadcaster.create_timer(PERIOD_S, update)
executor.spin()
