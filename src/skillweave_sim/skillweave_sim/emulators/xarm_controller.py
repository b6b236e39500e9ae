"""How an xArm control box behaves: modes, states and errors, the awkward parts included."""

from typing import Any

import numpy as np

from skillweave_sim.emulators.plant import ARM, Fault

POSITION, SERVO, TEACH = 0, 1, 2
IDLE, STOPPED, NOT_READY = 2, 4, 5
SERVO_ERROR, SPEED_ERROR, COLLISION_ERROR, TEACH_ERROR = 13, 24, 31, 37
ERROR_OF_FAULT = {
    Fault.EMERGENCY_STOP: 1,
    Fault.SERVO_ERROR: SERVO_ERROR,
    Fault.COLLISION: COLLISION_ERROR,
}
MAX_SERVO_STEP = 0.1  # rad; a jump that the real arm would take at full speed


class XarmController:
    def __init__(self, plant: Any, axes: int = 7) -> None:
        self.plant = plant
        self.axes = axes
        self.mode, self.state, self.error = POSITION, STOPPED, 0
        self.is_enabled = False
        self._asked_mode = POSITION

    @property
    def is_ready(self) -> bool:
        return self.state == IDLE

    @property
    def measured(self) -> list[float]:
        return list(self.plant["angles"][ARM])

    @property
    def commanded(self) -> list[float]:
        return list(self.plant["goals"][ARM])

    def notice_faults(self) -> None:
        error = ERROR_OF_FAULT.get(Fault(self.plant["fault"]))
        goes_unnoticed = error == COLLISION_ERROR and not self.plant["collision_sensitivity"]
        if error and not self.error and not goes_unnoticed:
            self._fail(error)

    def motion_enable(self, on: bool) -> None:
        self.is_enabled = on and self.error in (0, SERVO_ERROR)
        self._halt(STOPPED)

    def set_mode(self, mode: int) -> None:
        # Servo and teach modes reach each other only through position mode.
        self._asked_mode = POSITION if {mode, self.mode} == {SERVO, TEACH} else mode
        self._halt(NOT_READY)

    def set_state(self, state: int) -> None:
        if state != 0:
            self._halt(STOPPED)
        elif self.is_enabled and not self.error:
            self.mode, self.state = self._asked_mode, IDLE
            self.plant["is_teaching"] = self.mode == TEACH
            if self.mode == TEACH and self.plant["payload"][0] == 0:
                self._fail(TEACH_ERROR)

    def set_tcp_load(self, payload: list[float]) -> None:
        self.plant["payload"] = payload
        self._halt(NOT_READY)

    def set_collision_sensitivity(self, level: int) -> None:
        self.plant["collision_sensitivity"] = level
        self._halt(NOT_READY)

    def clean_error(self) -> None:
        if self.error != SERVO_ERROR or self.is_enabled:  # that one needs its motor on again
            self.error = 0
        self.notice_faults()

    def set_servo_angle_j(self, angles: list[float]) -> None:
        if self.is_ready and self.mode == SERVO:
            if np.abs(angles - self.plant["goals"][ARM]).max() <= MAX_SERVO_STEP:
                self.plant["goals"][ARM] = angles
            else:
                self._fail(SPEED_ERROR)

    def _halt(self, state: int) -> None:
        self.plant["is_teaching"] = False
        if self.is_ready:
            self.plant["goals"][ARM] = self.plant["angles"][ARM]
        self.state = state

    def _fail(self, error: int) -> None:
        self._halt(STOPPED)
        self.error, self.is_enabled = error, False
        self.mode = self._asked_mode = POSITION
