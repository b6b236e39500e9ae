"""The units in which data sets give their joints, and the factor from each to ours."""

import math
from enum import StrEnum


class Unit(StrEnum):
    RADIANS = "radians"
    DEGREES = "degrees"
    PERCENT = "percent"
    METRES = "metres"
    MILLIMETRES = "millimetres"
    COUNTS = "counts"  # of an encoder, or any other large numbers


SCALES = {
    Unit.DEGREES: math.pi / 180,
    Unit.PERCENT: 0.01,
    Unit.MILLIMETRES: 1e-3,
    Unit.COUNTS: 1e-3,
}
LENGTHS = (Unit.METRES, Unit.MILLIMETRES)
