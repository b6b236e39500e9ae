"""Refusing sizes that make sense only in another unit, since they would switch a limit off."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

MOST_DEGREES = 720  # a wider range cannot be in degrees, and describes an endless joint


class Unit(NamedTuple):
    """One of ours, the one that people use in its place, and what that is in ours."""

    symbol: str
    mistaken: str
    factor: float

    def per(self, time: str) -> "Unit":
        return Unit(f"{self.symbol}/{time}", f"{self.mistaken}/{time}", self.factor)


METRES, RADIANS = Unit("m", "mm", 1e-3), Unit("rad", "degrees", math.pi / 180)


@dataclass(frozen=True)
class Ceiling:
    most: float
    unit: Unit

    def require(self, what: str, values: Iterable[float]) -> None:
        """Raise the ValueError of a validator if a value is larger than can be meant."""
        if abs(value := max(values, key=abs, default=0.0)) > self.most:
            symbol, mistaken, factor = self.unit
            raise ValueError(
                f"{what} has {value:g}, but is in {symbol} and at most {self.most:g}; "
                f"if you meant {mistaken}, write {value * factor:.3g}"
            )


@dataclass(frozen=True)
class JointCeilings:
    unit: Unit
    position: float
    speed: float
    acceleration: float

    def require_range(self, what: str, ends: Iterable[float]) -> None:
        if self.unit == RADIANS:
            ends = [end for end in ends if abs(end) <= MOST_DEGREES and not _is_whole_turns(end)]
        Ceiling(self.position, self.unit).require(what, ends)

    def require_speed(self, what: str, speed: float) -> None:
        Ceiling(self.speed, self.unit.per("s")).require(what, [speed])

    def require_acceleration(self, what: str, acceleration: float) -> None:
        Ceiling(self.acceleration, self.unit.per("s²")).require(what, [acceleration])


JOINT_CEILINGS = {
    ("arm", "revolute"): JointCeilings(RADIANS, position=13, speed=13, acceleration=200),
    ("hand", "revolute"): JointCeilings(RADIANS, position=13, speed=25, acceleration=1000),
    ("arm", "prismatic"): JointCeilings(METRES, position=20, speed=10, acceleration=200),
    ("hand", "prismatic"): JointCeilings(METRES, position=2, speed=10, acceleration=200),
}
LINK_OFFSETS = {"arm": Ceiling(5, METRES), "hand": Ceiling(1, METRES)}
WORKSPACE = Ceiling(20, METRES)
TOOL_SPEED = Ceiling(10, METRES.per("s"))
SQUEEZES = {"revolute": Ceiling(1.5, RADIANS), "prismatic": Ceiling(0.2, METRES)}


def _is_whole_turns(angle: float) -> bool:
    return not angle.is_integer() and abs(math.remainder(angle, math.tau)) < 0.05
