"""The doctor's questions to ROS 2. What it publishes, only it hears."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import IMAGE, image_type
from skillweave_core.ros.conversions import LIVE_MESSAGES, message_class
from skillweave_core.ros.node import GraphNode
from skillweave_core.ros.sensors import SensorSubscription

LISTEN_S = 3.0


@contextmanager
def ros_started() -> Iterator[None]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()


def image_arrivals(topic: str | None = None) -> list[float]:
    """When images arrive on a topic. Without one, we send full-size images to ourselves."""
    arrivals: list[float] = []
    node = GraphNode(f"skillweave_doctor_{os.getpid()}")
    listened = topic or f"/{node.get_name()}/image"
    subscription = SensorSubscription(
        node, image_type(listened), listened, lambda _: arrivals.append(time.time()), depth=5
    )
    if topic is None:
        image = LIVE_MESSAGES.image(LIVE_MESSAGES.header(0), np.zeros((480, 640, 3), np.uint8))
        publisher = node.create_publisher(message_class(IMAGE), listened, 5)
        node.create_timer(1 / 30, lambda: publisher.publish(image))
    deadline = time.monotonic() + LISTEN_S
    while time.monotonic() < deadline and len(arrivals) < 30:
        subscription.match_publishers()
        rclpy.spin_once(node, timeout_sec=0.05)
    node.destroy_node()
    if len(arrivals) < 2:
        remedy = "Start its driver, or give its device under `cameras` in the hardware file."
        remedy = remedy if topic else "Check that /dev/shm has room."
        raise SkillWeaveError(f"No images arrive on {listened}. {remedy}")
    return arrivals
