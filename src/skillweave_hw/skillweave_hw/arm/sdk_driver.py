"""The arm through xarm-python-sdk."""

import contextlib
import io
import logging
import socket
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from skillweave_hw.arm.arm import Arm
from skillweave_hw.arm.driver import SERVO_TIMEOUT_S, ArmReport
from skillweave_hw.devices import ArmDevice
from skillweave_hw.hardware import ArmSettings, DeviceError

with contextlib.redirect_stdout(io.StringIO()):  # it prints its version
    from xarm.core.config.x_config import XCONF
    from xarm.core.utils.log import logger, origin_logger
    from xarm.wrapper import XArmAPI

REPLY_TIMEOUT_S, ENABLE_TIMEOUT_S = 0.5, 5.0


def sdk_arm(settings: ArmSettings, on_report: Callable[[ArmReport], None]) -> ArmDevice:
    return Arm(SdkDriver(settings), settings, on_report)


class SdkDriver:
    rate_remedy = "Connect the control box to this computer by its own cable."

    def __init__(self, settings: ArmSettings) -> None:
        if settings.address is None:
            raise DeviceError("The arm has no address. Give its control box's with --arm-address.")
        self._settings = settings
        self._api: Any = None
        # Every code is put into words by `Arm`, and the SDK would repeat itself at 100 Hz.
        for log in (logger, origin_logger):
            log.setLevel(logging.CRITICAL)

    def connect(self, on_report: Callable[[ArmReport], None]) -> None:
        if self._api is not None and self._api.connected:
            return
        self.close()
        XCONF.SocketConf.TCP_CONTROL_PORT = self._settings.port
        timeout = socket.getdefaulttimeout()
        try:
            # Without forbid_uds it would prefer any local emulator's socket to this address.
            api = self._api = XArmAPI(
                str(self._settings.address), is_radian=True, report_type="real", forbid_uds=True
            )
        except Exception as error:  # the SDK raises nothing narrower
            raise DeviceError(
                f"Cannot connect to the arm at {self._settings.address}. Check the address, the "
                "cable, and that the control box is on."
            ) from error
        finally:
            socket.setdefaulttimeout(timeout)  # connecting changes it for the whole process
        api.set_timeout(REPLY_TIMEOUT_S)

        def report(content: dict[str, Any]) -> None:
            # While one of these errors is on record, the SDK repeats its last angles.
            if not 0 < api.error_code <= 17:
                angles = np.array(content["joints"][: api.axis])  # it pads them to seven
                on_report(ArmReport(time.time(), angles, api.state, api.mode, api.cmd_num))

        api.register_report_location_callback(report, report_cartesian=False)

    def close(self) -> None:
        if self._api is not None:
            self._api.disconnect()

    def errors(self) -> tuple[int, int]:
        code, numbers = self._api.get_err_warn_code()  # a sentence, when not connected
        if code != 0:
            raise DeviceError("The link to the arm is lost. Check its cable and power.")
        return int(numbers[0]), int(numbers[1])

    def clean_error(self) -> int:
        return int(self._api.clean_error())

    def clean_warn(self) -> int:
        return int(self._api.clean_warn())

    def motion_enable(self) -> int:
        return self._within(ENABLE_TIMEOUT_S, self._api.motion_enable, True)

    def set_mode(self, mode: int) -> int:
        return int(self._api.set_mode(mode))

    def set_state(self, state: int) -> int:
        return int(self._api.set_state(state))

    def set_tcp_load(self, kilograms: float, centre: list[float]) -> int:
        return int(self._api.set_tcp_load(kilograms, centre, wait=False))

    def set_servo_angle_j(self, angles: list[float]) -> int:
        return self._within(SERVO_TIMEOUT_S, self._api.set_servo_angle_j, angles)

    def _within(self, timeout_s: float, call: Callable[[Any], int], argument: Any) -> int:
        self._api.set_timeout(timeout_s)
        try:
            return call(argument)
        finally:
            self._api.set_timeout(REPLY_TIMEOUT_S)
