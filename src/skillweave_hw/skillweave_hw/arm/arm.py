"""The order of calls that an xArm needs, and its errors in words, for either driver."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_hw.arm.driver import TIMED_OUT, ArmDriver, ArmReport
from skillweave_hw.devices import Mode
from skillweave_hw.hardware import ArmSettings, DeviceError

MIN_REPORT_HZ = 50
MODE_CHANGE_S, PAYLOAD_S = 2.0, 0.1
READY, STOP = 0, 4  # as commands
READY_STATES = (0, 1, 2)  # as reported; 0 is undocumented, but the vendor's code allows for it

ERRORS = {
    1: "the emergency stop button is pressed",
    2: "the emergency stop input is active",
    3: "the enabling switch made an emergency stop",
    10: "a servo has a fault",
    **{10 + joint: f"the servo of joint {joint} has a fault" for joint in range(1, 8)},
    19: "it cannot talk to the end effector",
    21: "a kinematics error",
    22: "it would collide with itself",
    23: "a joint is at its limit",
    24: "a joint is over its speed limit",
    25: "planning failed",
    28: "it cannot talk to the end effector",
    30: "its measured speed is too high",
    31: "a collision, or a wrong payload",
    35: "it reached its safety boundary",
    37: "abnormal motion in teach mode, which a wrong payload causes",
    38: "an abnormal joint angle",
    60: "the tool is over its speed limit",
}


class Arm:
    """An xArm as an `ArmDevice`."""

    def __init__(
        self, driver: ArmDriver, settings: ArmSettings, on_report: Callable[[ArmReport], None]
    ) -> None:
        self._driver = driver
        self._settings = settings
        self._on_report = on_report
        self._reports: deque[ArmReport] = deque(maxlen=100)

    @property
    def report(self) -> ArmReport:
        return self._reports[-1]

    @property
    def report_hz(self) -> float:
        reports = self._reports.copy()
        return (len(reports) - 1) / (time.time() - reports[0].stamp) if reports else 0.0

    def connect(self) -> None:
        self._driver.connect(self._take)
        self._await_reports()

    def close(self) -> None:
        self._driver.close()

    def enter(self, mode: Mode, checkpoint: Callable[[], None] = lambda: None) -> Floats:
        self.require_no_error()
        self._call(self._driver.motion_enable())
        # A direct switch between servo and teach modes can succeed and leave the arm in neither.
        self._set_mode(Mode.POSITION)
        centre = [1000 * metres for metres in self._settings.payload_centre]
        # Code 9 means only that the change of payload has left it waiting for set_state.
        if (code := self._driver.set_tcp_load(self._settings.payload_kg, centre)) != 9:
            self._call(code)
        # The payload goes through the controller's queue, which a change of mode would empty.
        applied_by = time.time() + PAYLOAD_S
        if not _wait_until(
            lambda: self.report.stamp > applied_by and not self.report.queued, MODE_CHANGE_S
        ):
            raise DeviceError("The arm did not take its payload. Try again.")
        checkpoint()
        self._set_mode(mode)
        return self.report.angles

    def servo(self, angles: Floats) -> None:
        if not np.isfinite(angles).all():  # the SDK would send it
            raise DeviceError("A command for the arm was not finite, and was withheld.")
        self._call(self._driver.set_servo_angle_j(angles.tolist()))

    def halt(self) -> bool:
        return self._driver.set_state(STOP) == 0

    def require_mode(self, mode: Mode) -> None:
        report = self.report
        if report.mode != mode or report.state not in READY_STATES:
            self.require_no_error()
            raise DeviceError(
                f"The arm left {mode.name.lower()} mode. Check that no other program commands it."
            )

    def require_no_error(self) -> None:
        # Calls that change the mode return 0 even in error, so it has to be read back.
        error, _ = self._driver.errors()
        if error:
            words = ERRORS.get(error, "see the xArm manual")
            raise DeviceError(f"The arm reports error C{error}: {words}. Put that right.")

    def recover(self) -> None:
        self._driver.connect(self._take)
        self._driver.clean_warn()
        self._driver.clean_error()
        self.require_no_error()
        self._await_reports()

    def _take(self, report: ArmReport) -> None:
        if np.isfinite(report.angles).all():
            self._reports.append(report)
            self._on_report(report)

    def _await_reports(self) -> None:
        began = time.time()

        def fresh() -> list[float]:
            return [report.stamp for report in self._reports.copy() if report.stamp > began]

        _wait_until(lambda: len(fresh()) >= 10, timeout_s=2.0)
        rate = 1 / max(np.median(np.diff(fresh())), 1e-3) if len(fresh()) > 1 else 0.0
        if rate < MIN_REPORT_HZ:
            raise DeviceError(
                f"The arm reports at {rate:.0f} Hz, and control needs 100. "
                f"{self._driver.rate_remedy}"
            )

    def _set_mode(self, mode: Mode) -> None:
        self._call(self._driver.set_mode(mode))
        self._call(self._driver.set_state(READY))
        asked = time.time()

        def is_in_mode() -> bool:
            report = self.report
            return report.stamp > asked and report.mode == mode and report.state in READY_STATES

        if not _wait_until(is_in_mode, MODE_CHANGE_S):
            self.require_no_error()
            raise DeviceError(f"The arm did not enter {mode.name.lower()} mode. Try again.")

    def _call(self, code: int) -> None:
        if code == TIMED_OUT:
            raise DeviceError(
                "The link to the arm is lost, or stalled. Connect it by its own cable."
            )
        if code not in (0, 2):  # 2 is a warning
            self.require_no_error()
            raise DeviceError(
                f"The arm refused a command with code {code}. Check its cable, and that no other "
                "program commands it."
            )


def _wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()
