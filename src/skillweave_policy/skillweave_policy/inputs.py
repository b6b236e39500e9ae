"""A frame as the models' input arrays, for training and inference alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_policy.canvas import Canvas

TOOL_FEATURES = 9
# A NumPy array or a torch tensor. What takes one is written once, for training and for rollouts.
Array = Any


def stack_views(pictures: Mapping[str, Pixels], cameras: Sequence[str], canvas: Canvas) -> Pixels:
    """Images as (views, height, width, 3), or masks as (views, height, width)."""
    return np.stack([canvas.holding(pictures[camera]) for camera in cameras])


def stack_masks(
    masks: Mapping[str, Mapping[str, Pixels]],
    objects: Sequence[str],
    cameras: Sequence[str],
    canvas: Canvas,
) -> Pixels:
    """(views * objects, height, width), view by view. Without objects, an empty one for each."""
    if not objects:
        return np.zeros((len(cameras), *canvas.shape), np.uint8)
    return np.stack([canvas.holding(masks[name][camera]) for camera in cameras for name in objects])


def optional_kinematics(robot: Robot) -> Kinematics | None:
    return Kinematics(robot) if robot.has_kinematics else None


def tool_features(kinematics: Kinematics | None, joints: Floats) -> Floats:
    """The tool's position and its x and y axes, (9,). Unlike Euler angles, these never jump."""
    if kinematics is None:
        return np.empty(0)
    pose = kinematics.tool_pose(joints)
    return np.concatenate([pose.position, pose.rotation[:, 0], pose.rotation[:, 1]])


def state_parts(tool: Array, joints: Array, committed: Array, is_arm: Array) -> list[Array]:
    """Where the robot is, where it is bound, and how fast. `committed` is (..., ticks, joints)."""
    first, last = committed[..., 0, :], committed[..., -1, :]
    return [tool, joints, last - is_arm * joints, last - first]


class Proprioception:
    """The `state_parts` of one moment, as one vector."""

    def __init__(self, robot: Robot) -> None:
        self._kinematics = optional_kinematics(robot)
        self._is_arm = robot.per_joint(arm=1, hand=0)

    def __call__(self, joints: Floats, committed: Floats) -> Floats:
        tool = tool_features(self._kinematics, joints)
        return np.concatenate(state_parts(tool, joints, committed, self._is_arm))
