"""Poses of the hand, for resets and demonstrators. Finger vectors follow the robot file."""

import numpy as np

from skillweave_core.arrays import Floats


def _fingers(index: tuple[float, ...] = (0,) * 4, thumb: tuple[float, ...] = (0,) * 4) -> Floats:
    return np.array([*index, *[0.0] * 8, *thumb])


# The index finger and thumb hang down with the nut just fitting between them.
PINCH = np.array([1.27, 0, 0.41, 0.2, *[0.35, 0, 0.3, 0.2] * 2, 1.5, 0, -0.25, 0.55])
PINCH_POINT = np.array([0.0, -0.038, 0.169])  # in the tool frame
# Directions in finger space, scaled so that one unit moves a fingertip by about 10 mm.
CLOSE = np.array([_fingers(index=(0.06, 0, 0.03, 0.015)), _fingers(thumb=(0, 0, 0.075, 0.04))])
SWING = np.array([_fingers(index=(0, -0.13, 0, 0)), _fingers(thumb=(0.08, 0, 0, 0))])
OPEN = PINCH - 2.1 * CLOSE.sum(axis=0)

CARRY_HEIGHT = 0.15  # m, of the pinch point
