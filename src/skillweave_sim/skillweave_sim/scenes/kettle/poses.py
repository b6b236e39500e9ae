"""Poses of the hand, for resets and demonstrators. Finger vectors follow the robot file."""

import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats


def _fingers(each_finger: tuple[float, ...], thumb: tuple[float, ...]) -> Floats:
    return np.array([*each_finger * 3, *thumb])


HOOKED, CLENCHED, ON_HANDLE = (0, 0, 0.9, 0.6), (1.5, 0, 1.7, 0.6), (0.93, 0, 1.62, 0.57)
THUMB_UP, THUMB_DOWN, THUMB_OFF = (0.1, 0.95, 0, 0.2), (0.1, 0.95, 0.72, 1.2), (0.1, 0.95, 0, 1.15)
OPEN = _fingers(HOOKED, THUMB_UP)
# Three fingers clamp the handle to the palm, and leave the thumb free. The commands lie inside it.
GRASP, GRASP_MEASURED = _fingers(CLENCHED, THUMB_UP), _fingers(ON_HANDLE, THUMB_UP)
PRESSING = _fingers(CLENCHED, THUMB_DOWN)
PRESSED, PRESSED_MEASURED = _fingers(CLENCHED, THUMB_OFF), _fingers(ON_HANDLE, THUMB_OFF)
RELEASED = _fingers((-0.1, 0, 0.5, 0.4), THUMB_UP)  # wider than OPEN, to clear the handle
THUMB = slice(12, 16)
# Where the lab's people leave the thumb: folded back, a pose that no press passes through.
THUMB_FOLDED = (-0.15, 1.5, -0.25, 0.9)

GRASP_POINT = np.array([0.02, -0.005, 0.083])  # in the tool frame: the handle, on the open palm
THUMB_SIDE_UP = np.array([np.pi / 2, 0, 0])  # from palm down, so that the palm faces +y
HOLD_HEIGHT = 0.19  # of the grasp point, under the tap


def sideways(position: Floats) -> Floats:
    """The grip pose at a point, with the thumb's side of the hand up."""
    return np.concatenate([position, THUMB_SIDE_UP])


def turned(position: Floats, yaw: float) -> Floats:
    """The sideways grip pose, turned by `yaw` radians about the vertical."""
    rotation = Rotation.from_euler("z", yaw) * Rotation.from_rotvec(THUMB_SIDE_UP)
    return np.concatenate([position, rotation.as_rotvec()])


def askew(pose: Floats) -> Rotation:
    """The turn, in the base frame, that leads from the sideways grip pose to this one."""
    return Rotation.from_rotvec(pose[3:]) * Rotation.from_rotvec(-THUMB_SIDE_UP)
