"""Does a long take lose frames or gain memory? python benchmarks/recorder.py --minutes 10

A second process publishes what a real robot would: two 640 x 480 streams at 30 Hz, with a sensor's
noise, and joint states at the bridge's rates. The recorder is the real node. It needs the exports
of `skillweave env`.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import rclpy
from skillweave_msgs.msg import RobotStatus
from skillweave_msgs.srv import Record

from skillweave.graph.node_spec import task_node
from skillweave.graph.supervisor import running
from skillweave.project import Project
from skillweave_core.bags import open_bag
from skillweave_core.episode import deserialise
from skillweave_core.messages import JOINT_STATE, image_type
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES, message_class
from skillweave_core.ros.node import sensor_qos
from skillweave_hw.rate import RateLoop


def streams(node, robot):
    """A loop for each stream. Every message carries its stream's name and number."""
    rng = np.random.default_rng(0)
    scene = np.linspace(30, 220, 640)[None, :, None] + np.zeros((480, 1, 3))
    pictures = [(scene + rng.normal(0, 3, scene.shape)).astype(np.uint8) for _ in range(7)]

    def loop(name, topic, kind, rate_hz, make):
        publisher, numbers = (
            node.create_publisher(message_class(kind), topic, sensor_qos(5)),
            itertools.count(),
        )

        def publish():
            message = make(time.time(), number := next(numbers))
            message.header.frame_id = f"{name} {number}"
            publisher.publish(message)

        return RateLoop(1 / rate_hz, publish)

    def image(now, number):
        return LIVE_MESSAGES.image(LIVE_MESSAGES.header(now), pictures[number % len(pictures)])

    def joints(names):
        return lambda now, _: LIVE_MESSAGES.joint_state(
            now, names, np.full(len(names), np.sin(now) / 3)
        )

    states, commands = robot.topics.joint_states, robot.topics.joint_commands
    return [
        *(loop(name, topic, image_type(topic), 30, image) for name, topic in robot.cameras.items()),
        loop("arm", states, JOINT_STATE, 100, joints(robot.arm.names)),
        loop("hand", states, JOINT_STATE, 64, joints(robot.hand.names)),
        loop("commands", commands, JOINT_STATE, 50, joints(robot.joint_names)),
    ]


def record(project, minutes):
    rclpy.init()
    node = rclpy.create_node("benchmark")
    status = node.create_publisher(RobotStatus, names.ROBOT_STATUS, 1)
    node.create_timer(0.1, lambda: status.publish(RobotStatus(state=RobotStatus.ENABLED)))
    client, loops = node.create_client(Record, names.RECORD), streams(node, project.robot)
    spinner = RateLoop(0.01, lambda: rclpy.spin_once(node, timeout_sec=0))
    spinner.start()
    settings = {"folder": str(project.folder.root), "subtasks": "reach", "demonstrations": 1}
    recorder = task_node(project, "recorder", "skillweave_collect.nodes.recorder", **settings)
    with running([recorder]) as processes:
        for loop in loops:
            loop.start()
        client.wait_for_service()
        time.sleep(4)
        process = psutil.Process(processes["recorder"].pid)
        client.call(Record.Request(command=Record.Request.START))
        process.cpu_percent()
        memory = []
        for _ in range(10):
            time.sleep(6 * minutes)
            memory.append(process.memory_info().rss / 2**20)
        print(f"Recorder: {process.cpu_percent():.0f} % of a core")
        print("Its memory in MB, at each tenth:", *(f"{megabytes:.0f}" for megabytes in memory))
        began = time.perf_counter()
        client.call(Record.Request(command=Record.Request.SAVE))
        print(f"Saving took {time.perf_counter() - began:.2f} s")
        for loop in (*loops, spinner):
            loop.finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    with tempfile.TemporaryDirectory() as data:
        project = Project.open("nut", Path(data))
        record(project, parser.parse_args().minutes)
        (episode,) = project.episodes()
        print(f"{sum(file.stat().st_size for file in episode.iterdir()) / 1e9:.2f} GB")
        counts, first, last = Counter(), {}, {}
        with open_bag(episode) as bag:
            for record_read in bag.records():
                name, number = deserialise(record_read).header.frame_id.split()
                counts[name] += 1
                first.setdefault(name, int(number))
                last[name] = int(number)
        for name, count in counts.items():
            print(f"{name:9} {count} recorded, {last[name] - first[name] + 1 - count} lost")


if __name__ == "__main__":
    main()
