"""What `Arm` needs of a driver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from skillweave_core.arrays import Floats

# An arm that misses its commands for longer has stopped dead, and must not simply carry on.
SERVO_TIMEOUT_S = 0.15
TIMED_OUT = 3


@dataclass(frozen=True)
class ArmReport:
    """`stamp` is in seconds on this computer's clock, and `angles` are in radians."""

    stamp: float
    angles: Floats
    state: int
    mode: int
    queued: int


class ArmDriver(Protocol):
    """The calls have the vendor's names, and return its codes. Lengths are in millimetres."""

    # How to get reports at 100 Hz through this driver.
    rate_remedy: str

    def connect(self, on_report: Callable[[ArmReport], None]) -> None:
        """Connect, unless connected already, or raise a DeviceError."""

    def close(self) -> None: ...

    def errors(self) -> tuple[int, int]:
        """The controller's error and warning numbers, asked for now."""

    def clean_error(self) -> int: ...

    def clean_warn(self) -> int: ...

    def motion_enable(self) -> int: ...

    def set_mode(self, mode: int) -> int: ...

    def set_state(self, state: int) -> int: ...

    def set_tcp_load(self, kilograms: float, centre: list[float]) -> int: ...

    def set_servo_angle_j(self, angles: list[float]) -> int: ...
