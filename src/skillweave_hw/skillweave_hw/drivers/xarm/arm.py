"""The xArm's driver: the order of calls that it needs, over either link."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_hw.drivers import DeviceError, Driver, Reading
from skillweave_hw.drivers.xarm.configuration import Configuration, read_configuration
from skillweave_hw.drivers.xarm.errors import SERVO_ERRORS, in_words
from skillweave_hw.drivers.xarm.link import STALLED, TIMED_OUT, Link, Report
from skillweave_hw.hardware import XarmSettings

MIN_REPORT_HZ = 50
MODE_CHANGE_S, PAYLOAD_S = 2.0, 0.1
READY, STOP = 0, 4  # as commands
READY_STATES = (0, 1, 2)  # as reported; 0 is undocumented, but the vendor's code allows for it
# In reads since the last report. The two run at the same rate, so one without a report is usual.
LATE, SUSPECT = 2, 10


class Mode(IntEnum):
    POSITION = 0
    SERVO = 1
    TEACH = 2


class Xarm(Driver):
    def __init__(self, link: Link, settings: XarmSettings) -> None:
        self._link = link
        self._address = settings.address
        self._wanted = Configuration.wanted(settings)
        self._reports: deque[Report] = deque(maxlen=100)
        self._reads_since_report = 0
        self._mode: Mode | None = None  # the one that we put it in, and it must stay in
        self._is_started = False  # by us, and not yet halted

    def connect(self) -> None:
        self._link.connect(self._take)
        self._await_reports()

    def read(self) -> Reading | None:
        self._reads_since_report += 1
        if self._mode is not None:
            self._require_mode(self._mode)
            if self._reads_since_report == SUSPECT:
                self._require_no_error()  # some errors end the reports
        if self._reads_since_report > LATE:
            return None  # a question over a dead link would hold up every cycle
        try:
            reading = self._link.measure()
        except DeviceError:
            if self._mode is not None:
                raise
            return None
        return reading and replace(reading, diagnostics={"report_hz": self._report_hz})

    def enable(self) -> Floats:
        self._mode, self._is_started = None, True
        self._require_no_error()
        self._call(self._link.motion_enable())
        self._set_mode(Mode.POSITION)
        self._configure()
        self._set_mode(Mode.SERVO)
        self._mode = Mode.SERVO
        return self._report.commanded

    def write(self, targets: Floats) -> None:
        self._require_mode(Mode.SERVO)
        self._call(self._link.set_servo_angle_j(targets.tolist()))

    def guide(self) -> None:
        # A direct switch between servo and teach modes can succeed and leave the arm in neither.
        self._set_mode(Mode.POSITION)
        self._set_mode(Mode.TEACH)
        self._mode = Mode.TEACH

    def halt(self) -> None:
        self._mode = None
        if self._is_started or self._report.mode == Mode.TEACH:
            if self._link.set_state(STOP) != 0:
                raise DeviceError(STALLED)
            self._is_started = False

    def recover(self) -> None:
        self._link.connect(self._take)
        self._link.clean_warn()
        self._link.clean_error()
        if self._link.errors()[0] in SERVO_ERRORS:
            # A servo's error clears only once its motor is on again. The arm stays stopped.
            self._link.motion_enable()
            self._link.clean_error()
            if (error := self._link.errors()[0]) in SERVO_ERRORS:
                raise DeviceError(
                    f"{in_words(error)} It outlasts a reset. Free the arm, and switch its control "
                    "box off and on."
                )
        self._require_no_error()
        self._await_reports()

    def examine(self) -> str:
        self._require_no_error()
        if self._address is None:
            return f"no error; enabling sets {self._wanted}; give `address` to have that read back"
        held = read_configuration(self._address)
        change = "" if held.matches(self._wanted) else f"; enabling sets {self._wanted}"
        return f"no error; it has {held}{change}"

    def close(self) -> None:
        self._link.close()

    @property
    def _report(self) -> Report:
        return self._reports[-1]

    @property
    def _report_hz(self) -> float:
        return (len(self._reports) - 1) / max(self._report.stamp - self._reports[0].stamp, 1e-3)

    def _take(self, report: Report) -> None:
        self._reports.append(report)
        self._reads_since_report = 0

    def _configure(self) -> None:
        """Other programs change these settings, and the control box keeps what they leave."""
        wanted, address = self._wanted, self._address
        if address and read_configuration(address).matches(wanted):
            return
        self._call(self._link.set_collision_sensitivity(wanted.collision_sensitivity))
        # Code 9 means only that the change of payload has left it waiting for set_state.
        if (code := self._link.set_tcp_load(wanted.payload_kg, list(wanted.centre_mm))) != 9:
            self._call(code)
        # The payload goes through the controller's queue, which a change of mode would empty.
        applied_by = time.time() + PAYLOAD_S
        if not _wait_until(
            lambda: self._report.stamp > applied_by and not self._report.queued, MODE_CHANGE_S
        ):
            raise DeviceError("The arm did not take its payload. Try again.")
        if address and not _wait_until(
            lambda: read_configuration(address).matches(wanted), MODE_CHANGE_S
        ):
            raise DeviceError(
                f"The arm was given {wanted}, but has {read_configuration(address)}. Check that no "
                "other program commands it."
            )

    def _require_mode(self, mode: Mode) -> None:
        report = self._report
        if report.mode != mode or report.state not in READY_STATES:
            self._require_no_error()
            raise DeviceError(
                f"The arm left {mode.name.lower()} mode. Check that no other program commands it."
            )

    def _require_no_error(self) -> None:
        # Calls that change the mode return 0 even in error, so it has to be read back.
        if error := self._link.errors()[0]:
            raise DeviceError(f"{in_words(error)} Put that right.")

    def _await_reports(self) -> None:
        began = time.time()

        def fresh() -> list[float]:
            return [report.stamp for report in self._reports.copy() if report.stamp > began]

        _wait_until(lambda: len(fresh()) >= 10, timeout_s=2.0)
        rate = 1 / max(np.median(np.diff(fresh())), 1e-3) if len(fresh()) > 1 else 0.0
        if rate < MIN_REPORT_HZ:
            raise DeviceError(
                f"The arm reports at {rate:.0f} Hz, and control needs 100. {self._link.rate_remedy}"
            )

    def _set_mode(self, mode: Mode) -> None:
        self._call(self._link.set_mode(mode))
        self._call(self._link.set_state(READY))
        asked = time.time()

        def is_in_mode() -> bool:
            report = self._report
            return report.stamp > asked and report.mode == mode and report.state in READY_STATES

        if not _wait_until(is_in_mode, MODE_CHANGE_S):
            self._require_no_error()
            raise DeviceError(f"The arm did not enter {mode.name.lower()} mode. Try again.")

    def _call(self, code: int) -> None:
        if code == TIMED_OUT:
            raise DeviceError(STALLED)
        if code not in (0, 2):  # 2 is a warning
            self._require_no_error()
            raise DeviceError(
                f"The arm refused a command with code {code}. Check its cable, and that no other "
                "program commands it."
            )


def _wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()
