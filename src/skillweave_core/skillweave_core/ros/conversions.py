"""Live messages to and from arrays."""

import array
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message, MessageBuilder, decode_image, seconds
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


def views_from(images: Sequence[Message], encoding: str) -> dict[str, Pixels]:
    return {image.header.frame_id: decode_image(image, encoding) for image in images}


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


def targets_from(message: JointTrajectory, names: list[str], now: float) -> JointTargets:
    """Joints may come in any order. A zero stamp means now, as is usual in ROS."""
    if not message.points:
        return JointTargets(np.empty(0), np.empty((0, len(names))))
    if sorted(message.joint_names) != sorted(names):
        raise SkillWeaveError(f"Targets rejected: name exactly the joints {names}.")
    if any(len(point.positions) != len(names) for point in message.points):
        raise SkillWeaveError(f"Targets rejected: give {len(names)} positions in each point.")
    offsets = np.array([seconds(point.time_from_start) for point in message.points])
    positions = np.array([point.positions for point in message.points])
    order = [message.joint_names.index(name) for name in names]
    return JointTargets((seconds(message.header.stamp) or now) + offsets, positions[:, order])
