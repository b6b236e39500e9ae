"""The settings on which collision detection and teach mode rest, as the control box holds them."""

import socket
import struct
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np

from skillweave_hw.drivers import DeviceError
from skillweave_hw.hardware import XarmSettings

# Only the 5 Hz report has them: the payload's mass and centre, and the sensitivity.
PORT, FIELDS = 30001, struct.Struct("<115x4fB")
TIMEOUT_S = 1.0


@dataclass(frozen=True)
class Configuration:
    payload_kg: float
    centre_mm: tuple[float, ...]
    collision_sensitivity: int

    @classmethod
    def wanted(cls, settings: XarmSettings) -> "Configuration":
        centre_mm = tuple(1000 * metres for metres in settings.payload_centre)
        return cls(settings.payload_kg, centre_mm, settings.collision_sensitivity)

    def matches(self, other: "Configuration") -> bool:
        return (
            self.collision_sensitivity == other.collision_sensitivity
            and abs(self.payload_kg - other.payload_kg) < 0.005
            and np.allclose(self.centre_mm, other.centre_mm, atol=0.5)
        )

    def __str__(self) -> str:
        centre = ", ".join(f"{mm:.0f}" for mm in self.centre_mm)
        return (
            f"a payload of {self.payload_kg:.3f} kg at ({centre}) mm and collision sensitivity "
            f"{self.collision_sensitivity or '0, which is off'}"
        )


def read_configuration(address: IPv4Address) -> Configuration:
    try:
        with (
            socket.create_connection((str(address), PORT), TIMEOUT_S) as connection,
            connection.makefile("rb") as stream,
        ):
            kilograms, *centre_mm, sensitivity = FIELDS.unpack(stream.read(FIELDS.size))
    except (OSError, struct.error) as error:
        raise DeviceError(
            f"Cannot read the arm's payload and collision sensitivity from {address}, port {PORT}. "
            "Check the address and the cable."
        ) from error
    return Configuration(kilograms, tuple(centre_mm), sensitivity)
