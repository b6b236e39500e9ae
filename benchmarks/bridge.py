"""State rates, servo jitter and the bridge's CPU use, against the emulators, in constant motion.

Run on an idle computer: eval "$(.venv/bin/skillweave env)"; .venv/bin/python benchmarks/bridge.py
"""

import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from skillweave_msgs.srv import CommandRobot
from trajectory_msgs.msg import JointTrajectory

from skillweave.graph.backends import Backend
from skillweave.graph.supervisor import running
from skillweave.project import Project
from skillweave_core.ros import names
from skillweave_core.ros.conversions import targets_message
from skillweave_core.targets import JointTargets

SECONDS = 30


def measure(node, robot, bridge):
    commands = node.create_client(CommandRobot, names.COMMAND_ROBOT)
    commands.wait_for_service()
    reply = commands.call_async(CommandRobot.Request(command="enable"))
    rclpy.spin_until_future_complete(node, reply)
    print(reply.result().message)

    commands.call_async(CommandRobot.Request(command="speed", speed_scale=1.0))

    def sway():
        now = time.time()
        times = now + robot.period * np.arange(1, 13)
        targets = JointTargets(times, robot.home + 0.05 * np.sin(2 * times)[:, None])
        publisher.publish(targets_message(targets, robot.joint_names, now, "benchmark"))

    counts, health = Counter(), []
    publisher = node.create_publisher(JointTrajectory, robot.topics.joint_targets, 1)
    node.create_timer(0.04, sway)
    node.create_subscription(
        JointState, robot.topics.joint_states, lambda m: counts.update(m.name), 50
    )
    node.create_subscription(DiagnosticArray, "/diagnostics", lambda m: health.extend(m.status), 5)
    for seconds in (6, SECONDS):  # the first pass fills the bridge's own statistics
        counts.clear(), health.clear(), bridge.cpu_percent()
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            rclpy.spin_once(node, timeout_sec=0.05)

    print(f"The bridge used {bridge.cpu_percent():.0f} % of a core, and is {health[-1].message}.")
    for part, group in (("arm", robot.arm), ("hand", robot.hand)):
        print(f"{part} states: {counts[group.names[0]] / SECONDS:.1f} Hz")
    readings = [{pair.key: float(pair.value) for pair in status.values} for status in health]
    for key in ("servo_rate_hz", "servo_jitter_median_ms", "servo_jitter_p99_ms"):
        print(f"{key}: {np.median([reading[key] for reading in readings]):.2f}")


def main():
    project = Project.open("nut", Path())
    rclpy.init()
    with running(Backend("emulated").nodes(project, seed=0)) as processes:
        measure(
            rclpy.create_node("benchmark"), project.robot, psutil.Process(processes["bridge"].pid)
        )


if __name__ == "__main__":
    main()
