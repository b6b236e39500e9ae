"""The memory that the emulators share with the physics. Vectors are in the robot file's order."""

import time
from enum import IntEnum, auto
from pathlib import Path
from typing import Any

import numpy as np

ARM_JOINTS, HAND_JOINTS = 7, 16
ARM, HAND = slice(0, ARM_JOINTS), slice(ARM_JOINTS, ARM_JOINTS + HAND_JOINTS)

LAYOUT = np.dtype(
    [
        # Written by the physics. `scene` counts its resets, after which the goals start afresh.
        ("scene", "i8"),
        ("fault", "i8"),
        ("angles", "f8", ARM_JOINTS + HAND_JOINTS),
        # Written by the emulators.
        ("goals", "f8", ARM_JOINTS + HAND_JOINTS),
        ("is_teaching", "i8"),
        ("payload", "f8", 4),  # kg, and its centre in mm
        ("collision_sensitivity", "i8"),  # 0 at first, as other programs leave it
        ("hand_current_ma", "f8", HAND_JOINTS),
    ]
)


class Fault(IntEnum):
    NONE = 0
    LINK_LOST = auto()
    COLLISION = auto()
    EMERGENCY_STOP = auto()
    SLOW_REPORTS = auto()
    SILENT_MOTOR = auto()
    CORRUPT_PACKETS = auto()
    OVERLOAD = auto()
    HOT_MOTOR = auto()
    POWER_DIP = auto()
    WRONG_HORN = auto()
    FROZEN_CAMERA = auto()
    SERVO_ERROR = auto()
    BAD_VOLTAGE = auto()


def create_plant(folder: Path) -> Any:
    np.zeros(1, LAYOUT).tofile(folder / "plant")
    return open_plant(folder)


def open_plant(folder: Path) -> Any:
    """A record whose fields are those of `LAYOUT`."""
    return np.asarray(np.memmap(folder / "plant", LAYOUT, "r+"))[0]


def running_plant(folder: Path) -> Any:
    """The plant, once the physics has put a robot in it."""
    plant = open_plant(folder)
    while plant["scene"] == 0:
        time.sleep(0.05)
    return plant
