"""What `Xarm` needs of a way to reach the control box."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from skillweave_core.arrays import Floats
from skillweave_hw.drivers import Reading

TIMED_OUT = 3
STALLED = "The link to the arm is lost, or stalled. Connect it by its own cable."


@dataclass(frozen=True)
class Report:
    """What the control box sends at 100 Hz. `stamp` is in seconds on this computer's clock.

    Its angles, in radians, are those that the joints are `commanded` to, and not where they are.
    """

    stamp: float
    commanded: Floats
    state: int
    mode: int
    queued: int


class Link(Protocol):
    """The calls have the vendor's names, and return its codes. Lengths are in millimetres."""

    # How to get reports at 100 Hz through this link.
    rate_remedy: str

    def connect(self, on_report: Callable[[Report], None]) -> None:
        """Connect, unless connected already, or raise a DeviceError."""

    def close(self) -> None: ...

    def measure(self) -> Reading | None:
        """The encoders' angles, unless there are no new ones."""

    def errors(self) -> tuple[int, int]:
        """The controller's error and warning numbers, asked for now."""

    def clean_error(self) -> int: ...

    def clean_warn(self) -> int: ...

    def motion_enable(self) -> int: ...

    def set_mode(self, mode: int) -> int: ...

    def set_state(self, state: int) -> int: ...

    def set_tcp_load(self, kilograms: float, centre: list[float]) -> int: ...

    def set_collision_sensitivity(self, level: int) -> int: ...

    def set_servo_angle_j(self, angles: list[float]) -> int: ...
