"""The part of the XC330 and XL330 control table that SkillWeave uses."""

import math
from typing import NamedTuple

RADIANS_PER_TICK = 2 * math.pi / 4096
FLAT_HAND_TICKS = 2048
CURRENT_CAPPED_POSITION = 5  # an operating mode
FULL_HAND_MODEL, LITE_HAND_MODEL = 1240, 1200


class Register(NamedTuple):
    address: int
    size: int
    signed: bool = False

    def encode(self, value: int) -> bytes:
        return int(value).to_bytes(self.size, "little", signed=self.signed)

    def decode(self, data: bytes) -> int:
        return int.from_bytes(data, "little", signed=self.signed)


# Addresses below that of TORQUE can be written only while it is off.
MODEL = Register(0, 2)
RETURN_DELAY = Register(9, 1)
OPERATING_MODE = Register(11, 1)
CURRENT_LIMIT = Register(38, 2)
SHUTDOWN = Register(63, 1)  # the hardware errors that switch the torque off
TORQUE = Register(64, 1)
HARDWARE_ERROR = Register(70, 1)
D_GAIN, I_GAIN, P_GAIN = Register(80, 2), Register(82, 2), Register(84, 2)
GOAL_CURRENT = Register(102, 2, signed=True)  # mA
GOAL_POSITION = Register(116, 4, signed=True)
PRESENT_POSITION = Register(132, 4, signed=True)
TEMPERATURE = Register(146, 1)  # °C

BAD_VOLTAGE = 0x01
HARDWARE_ERRORS = {
    BAD_VOLTAGE: "a bad supply voltage",
    0x04: "overheating",
    0x10: "an electrical fault",
    0x20: "overload",
}
