"""A frame as the models' input arrays, for training and inference alike."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.frames import resized
from skillweave_core.kinematics import Kinematics

TOOL_FEATURES = 9


def stack_views(pictures: Mapping[str, Pixels], cameras: Sequence[str], size: int) -> Pixels:
    """Images as (views, size, size, 3), or masks as (views, size, size)."""
    return np.stack([resized(pictures[camera], size) for camera in cameras])


def tool_features(kinematics: Kinematics, joints: Floats) -> Floats:
    """The tool's position and its x and y axes, (9,). Unlike Euler angles, these never jump."""
    pose = kinematics.tool_pose(joints)
    return np.concatenate([pose.position, pose.rotation[:, 0], pose.rotation[:, 1]])


def whereabouts(masks: Mapping[str, Pixels], cameras: Sequence[str]) -> Floats:
    """For each camera in turn, a mask's centroid and the root of its area, in widths of the image.

    The centroid of less than one pixel is NaN.
    """
    views = np.full((len(cameras), 3), np.nan)
    for view, mask in zip(views, (masks[camera] for camera in cameras), strict=True):
        moments = cv2.moments(mask)
        if (weight := moments["m00"]) >= 255:
            view[:2] = moments["m10"] / weight, moments["m01"] / weight
        view[2] = np.sqrt(weight / 255)
        view /= len(mask)
    return views.ravel()
