"""Live messages to and from arrays."""

import array
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skillweave_core.arrays import Pixels
from skillweave_core.messages import Message, MessageBuilder
from skillweave_core.targets import JointTargets


@cache
def message_class(name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)


def pack_array(values: Any) -> Any:
    """rclpy takes an `array.array` whole, but checks any other sequence item by item."""
    return array.array(values.dtype.char, values.tobytes())


LIVE_MESSAGES = MessageBuilder(message_class, pack_array)


def views_message(stamp: float, pictures: Mapping[str, Pixels]) -> list[Message]:
    """Pictures by camera, as Images whose frame_id names the camera."""
    return [LIVE_MESSAGES.image(LIVE_MESSAGES.header(stamp, c), p) for c, p in pictures.items()]


def targets_message(
    targets: JointTargets, names: list[str], now: float, source: str
) -> JointTrajectory:
    """The frame_id names the source, so that the robot can tell when there are two."""
    points = [
        JointTrajectoryPoint(
            positions=pack_array(position.astype(float)),
            time_from_start=LIVE_MESSAGES.time(time - now, "Duration"),
        )
        for time, position in zip(targets.times, targets.positions, strict=True)
    ]
    header = LIVE_MESSAGES.header(now, source)
    return JointTrajectory(header=header, joint_names=names, points=points)
