"""What the bridge needs of any arm and any hand. Methods raise a DeviceError that says why not."""

from collections.abc import Callable
from enum import IntEnum
from pkgutil import resolve_name
from typing import Protocol, cast

from skillweave_core.arrays import Floats
from skillweave_core.robot import Hand
from skillweave_hw.arm.driver import ArmReport
from skillweave_hw.hardware import ARMS, HANDS, ArmSettings, HandSettings


class Mode(IntEnum):
    POSITION = 0
    SERVO = 1
    TEACH = 2


class ArmDevice(Protocol):
    """Angles are in radians, in the robot file's order."""

    @property
    def report(self) -> ArmReport:
        """The latest, which is a new object each time that the arm reports."""

    @property
    def report_hz(self) -> float: ...

    def connect(self) -> None:
        """Listen to the arm, and change nothing."""

    def close(self) -> None: ...

    def enter(self, mode: Mode, checkpoint: Callable[[], None]) -> Floats:
        """Switch mode, and return the angles at which the arm then stands.

        `checkpoint` is called before the last step, and may raise to call it off.
        """

    def servo(self, angles: Floats) -> None: ...

    def halt(self) -> bool:
        """Return whether the arm heard it."""

    def require_mode(self, mode: Mode) -> None: ...

    def require_no_error(self) -> None: ...

    def recover(self) -> None:
        """Reconnect if need be, and clear errors. Nothing else may."""


class HandDevice(Protocol):
    """Angles are in radians, in the robot file's order."""

    hottest_celsius: int

    def connect(self) -> Floats:
        """Change nothing, and return the angles."""

    def close(self) -> None:
        """The fingers keep their grip."""

    def read(self) -> Floats: ...

    def write(self, goals: Floats) -> None: ...

    def power_up(self) -> Floats:
        """Hold the fingers where they are, keeping any grip, and return their goals."""

    def power_down(self) -> None: ...

    def examine(self) -> str:
        """For the doctor: change nothing, and say how it will do once powered."""

    def require_healthy(self) -> None: ...

    def require_powered(self) -> None: ...

    def recover(self) -> None:
        """Reconnect if need be, and clear errors. Nothing else may."""


def make_arm(settings: ArmSettings, on_report: Callable[[ArmReport], None]) -> ArmDevice:
    return cast(ArmDevice, resolve_name(ARMS[settings.driver])(settings, on_report))


def make_hand(hand: Hand, settings: HandSettings) -> HandDevice:
    return cast(HandDevice, resolve_name(HANDS[settings.driver])(hand, settings))
