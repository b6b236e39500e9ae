"""The arm through xarm-python-sdk."""

import contextlib
import io
import logging
import socket
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from skillweave_core.robot import JointGroup
from skillweave_hw.drivers import DeviceError, Reading
from skillweave_hw.drivers.driver import COMMAND_TIMEOUT_S
from skillweave_hw.drivers.xarm.arm import Xarm
from skillweave_hw.drivers.xarm.link import STALLED, Report
from skillweave_hw.hardware import XarmSettings

with contextlib.redirect_stdout(io.StringIO()):  # it prints its version
    from xarm.core.config.x_config import XCONF
    from xarm.core.utils.log import logger, origin_logger
    from xarm.wrapper import XArmAPI

REPLY_TIMEOUT_S, ENABLE_TIMEOUT_S = 0.5, 5.0
MIN_FIRMWARE = (1, 10, 0)  # older ones give no measured angles


def sdk_xarm(group: JointGroup, settings: XarmSettings) -> Xarm:
    return Xarm(SdkLink(settings), settings)


class SdkLink:
    rate_remedy = "Connect the control box to this computer by its own cable."

    def __init__(self, settings: XarmSettings) -> None:
        if settings.address is None:
            raise DeviceError("The arm has no address. Give its control box's with --arm-address.")
        self._settings = settings
        self._api: Any = None
        # Every code is put into words by `Xarm`, and the SDK would repeat itself at 100 Hz.
        for log in (logger, origin_logger):
            log.setLevel(logging.CRITICAL)

    def connect(self, on_report: Callable[[Report], None]) -> None:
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
        if tuple(api.version_number) < MIN_FIRMWARE:
            self.close()
            raise DeviceError(
                "The arm's firmware is older than 1.10. Update it in UFACTORY Studio."
            )

        def report(content: dict[str, Any]) -> None:
            # While one of these errors is on record, the SDK repeats its last angles.
            if not 0 < api.error_code <= 17:
                angles = np.array(content["joints"][: api.axis])  # it pads them to seven
                on_report(Report(time.time(), angles, api.state, api.mode, api.cmd_num))

        api.register_report_location_callback(report, report_cartesian=False)

    def close(self) -> None:
        if self._api is not None:
            self._api.disconnect()

    def measure(self) -> Reading:
        asked = time.time()
        code, states = self._within(COMMAND_TIMEOUT_S, self._api.get_joint_states, num=1)
        if code != 0:
            raise DeviceError(STALLED)
        return Reading(np.array(states[0][: self._api.axis]), (asked + time.time()) / 2)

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
        return int(self._within(ENABLE_TIMEOUT_S, self._api.motion_enable, enable=True))

    def set_mode(self, mode: int) -> int:
        return int(self._api.set_mode(mode))

    def set_state(self, state: int) -> int:
        return int(self._api.set_state(state))

    def set_tcp_load(self, kilograms: float, centre: list[float]) -> int:
        return int(self._api.set_tcp_load(kilograms, centre, wait=False))

    def set_collision_sensitivity(self, level: int) -> int:
        return int(self._api.set_collision_sensitivity(level))

    def set_servo_angle_j(self, angles: list[float]) -> int:
        return int(self._within(COMMAND_TIMEOUT_S, self._api.set_servo_angle_j, angles=angles))

    def _within(self, timeout_s: float, call: Callable[..., Any], **arguments: Any) -> Any:
        self._api.set_timeout(timeout_s)
        try:
            return call(**arguments)
        finally:
            self._api.set_timeout(REPLY_TIMEOUT_S)
