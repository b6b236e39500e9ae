"""The twin's motors, driven by the emulators and not by a gate of its own."""

from typing import Any

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.emulators.plant import ARM, HAND
from skillweave_sim.twin import Twin

ARM_TOP_SPEED = np.pi  # rad/s; in servo mode the arm makes for its target at this speed
ARM_RESPONSE_S = 0.02
TORQUE_PER_MA = 0.366e-3  # N·m


class PlantPhysics:
    def __init__(self, twin: Twin, plant: Any) -> None:
        self._twin = twin
        self._plant = plant
        self.restart()

    def restart(self) -> None:
        """Call this after each reset of the twin."""
        self._setpoint = self._twin.commands
        self._plant["goals"], self._plant["angles"] = self._setpoint, self._twin.joints
        self._plant["scene"] += 1

    def step(self, led: Floats | None = None) -> None:
        """`led` are the angles to which a person moves the arm in teach mode."""
        if led is not None:
            self._plant["goals"][ARM] = led
        goals, velocity = self._plant["goals"].copy(), np.zeros_like(self._setpoint)
        wanted = (goals[ARM] - self._setpoint[ARM]) / ARM_RESPONSE_S
        velocity[ARM] = wanted.clip(-ARM_TOP_SPEED, ARM_TOP_SPEED)
        self._setpoint += velocity * self._twin.servo_period
        self._setpoint[HAND] = goals[HAND]
        self._twin.limit_hand_torque(TORQUE_PER_MA * self._plant["hand_current_ma"])
        self._twin.drive(self._setpoint, velocity)
        self._plant["angles"] = self._twin.joints
