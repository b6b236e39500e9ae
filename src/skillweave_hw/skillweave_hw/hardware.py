"""The hardware file: how this lab's robot is connected."""

from ipaddress import IPv4Address
from typing import Annotated

from pydantic import Field

from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import ANY_CASE, Name, Settings, Vector3, one_of

# The drivers that a hardware file can name, and what makes each. `devices.py` says what they do.
ARMS = {
    "sdk": "skillweave_hw.arm.sdk_driver:sdk_arm",
    "xarm_ros2": "skillweave_hw.nodes.xarm_ros2_driver:xarm_ros2_arm",
}
HANDS = {"dynamixel": "skillweave_hw.hand.leap:LeapHand"}


class DeviceError(SkillWeaveError):
    """A device is missing, silent or in error."""


class ArmSettings(Settings):
    driver: Annotated[str, one_of(ARMS), ANY_CASE] = "sdk"
    # The SDK would take anything else for the name of a serial port.
    address: IPv4Address | None = None
    port: int = Field(default=502, ge=1, le=65535)
    namespace: str = "/xarm"
    payload_kg: float = Field(ge=0, le=3.5)
    payload_centre: Vector3

    @property
    def is_configured(self) -> bool:
        return self.driver != "sdk" or self.address is not None


class HandSettings(Settings):
    driver: Annotated[str, one_of(HANDS), ANY_CASE] = "dynamixel"
    port: str | None = None
    motor_ids: tuple[int, ...]
    # By joint, in radians, where a joint can be further than the robot file would send it.
    travel: dict[str, tuple[float, float]] = Field(default_factory=dict)
    # Without it, each motor gets the most that is advised for its model.
    current_ma: int | None = Field(default=None, gt=0)


class CameraSettings(Settings):
    device: str
    width: int = Field(default=640, ge=32, le=4096)
    height: int = Field(default=480, ge=32, le=4096)


class Hardware(Settings):
    speed_scale: float = Field(default=0.25, gt=0, le=1)
    arm: ArmSettings
    hand: HandSettings
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)
    poses: dict[Name, tuple[float, ...]] = Field(default_factory=dict)
