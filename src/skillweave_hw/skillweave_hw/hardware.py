"""The hardware file: how this lab's robot is connected."""

import json
import math
from collections.abc import Iterator
from ipaddress import IPv4Address
from os.path import expanduser, isfile, realpath
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.plugins import Plugin, shipped_or_own
from skillweave_core.robot import Robot
from skillweave_core.ros.discovery import current_domain
from skillweave_core.settings import Name, Settings, Vector3

# The shipped drivers by their names in a hardware file. Each is made from its group and section.
ARMS = {
    "sdk": "skillweave_hw.drivers.xarm.sdk:sdk_xarm",
    "xarm_ros2": "skillweave_hw.drivers.xarm.ros2:ros2_xarm",
}
HANDS = {"dynamixel": "skillweave_hw.drivers.leap.hand:LeapHand"}
# These serve any group, and are named and made as a user's own are.
GENERAL = {"ros2_control": "skillweave_hw.drivers.ros2_control:Ros2Control"}

MAX_PAYLOAD_KG, MAX_PAYLOAD_REACH = 3.5, 0.5  # the second is in metres from the flange
USUAL_WIDTH, USUAL_HEIGHT = 640, 480


class DeviceError(SkillWeaveError):
    """A device is missing, silent or in error."""


class XarmSettings(Settings):
    # `sdk` or `xarm_ros2`. Any other has the table for both `arm` and `hand`.
    driver: Annotated[str, shipped_or_own(ARMS)] = "sdk"
    # The control box's IPv4 address, and never a name: the SDK would take that for a serial port.
    address: IPv4Address | None = None
    # The control box's command port.
    port: int = Field(default=502, ge=1, le=65535)
    # Where xarm_ros2 offers its topics and services.
    namespace: str = "/xarm"
    # What the flange carries.
    payload_kg: float = Field(ge=0)
    # Its centre of mass, in the flange's frame.
    payload_centre: Vector3
    # From 1, the least, to 5. 0 switches the arm's collision detection off.
    collision_sensitivity: int = Field(default=3, ge=0, le=5)

    @field_validator("payload_kg")
    @classmethod
    def _is_in_kilograms(cls, mass: float) -> float:
        if mass > MAX_PAYLOAD_KG:
            raise ValueError(f"the arm carries {MAX_PAYLOAD_KG} kg at most; give kg, not grams")
        return mass

    @field_validator("payload_centre")
    @classmethod
    def _is_in_metres(cls, centre: Vector3) -> Vector3:
        if (reach := math.hypot(*centre)) > MAX_PAYLOAD_REACH:
            raise ValueError(f"this is {reach:.3g} m from the flange; give metres, not mm")
        return centre

    @property
    def is_configured(self) -> bool:
        return self.driver != "sdk" or self.address is not None

    @property
    def place(self) -> str:
        """What tells this device from any other."""
        return str(self.address) if self.driver == "sdk" else _on_the_graph(self.namespace)


class LeapSettings(Settings):
    # Any other has the table for both `arm` and `hand`.
    driver: Annotated[str, shipped_or_own(HANDS)] = "dynamixel"
    # The serial port.
    port: str | None = None
    # The motor of each joint, in the robot file's order.
    motor_ids: tuple[Annotated[int, Field(ge=0, le=252)], ...]
    # By joint, between which angles a limp finger may rest. By default, the joint's range.
    travel: dict[str, tuple[float, float]] = Field(default_factory=dict)
    # A lower cap on each motor's current. By default, the most that is advised for its model.
    current_ma: int | None = Field(default=None, gt=0)

    @field_validator("travel")
    @classmethod
    def _is_in_radians(cls, travel: dict[str, tuple[float, float]]) -> object:
        for joint, (lowest, highest) in travel.items():
            if lowest >= highest:
                raise ValueError(f"give the lowest angle of {joint} first")
            if max(highest - lowest, -lowest, highest) > math.tau:
                raise ValueError(f"{joint} would turn more than once; give radians, not degrees")
        return travel

    @property
    def is_configured(self) -> bool:
        return self.port is not None

    @property
    def place(self) -> str:
        return realpath(self.port or "")


class OwnDriver(Settings):
    # `ros2_control`, or a class of your own, with its `settings`.
    driver: Annotated[Plugin, shipped_or_own(GENERAL)]
    # A file in whose folder the module is also looked for. Loading a hardware file fills it in.
    beside: Path | None = None

    @property
    def is_configured(self) -> bool:
        return True

    @property
    def place(self) -> str:
        use, settings = self.driver.use, self.driver.settings
        if use in GENERAL:
            return _on_the_graph(str(settings.get("controller")))
        return f"{use} with {json.dumps(settings, sort_keys=True)}"


DriverSettings = XarmSettings | LeapSettings | OwnDriver


def _on_the_graph(name: str) -> str:
    return f"{name} in ROS domain {current_domain()}"


def _shipped_or_own_section(shipped: type[Settings]) -> BeforeValidator:
    """Choose by the driver's name, so that an error speaks of the section that was meant."""

    def choose(section: object) -> object:
        if isinstance(section, Settings):
            return section
        keys = section if isinstance(section, dict) else {}
        driver = keys.get("driver")
        if (
            not isinstance(driver, dict)
            and ":" not in str(driver)
            and str(driver).lower() not in GENERAL
        ):
            return shipped.model_validate(section)
        strays = set(keys) - set(OwnDriver.model_fields)
        strays |= set(driver) - set(Plugin.model_fields) if isinstance(driver, dict) else set()
        if strays:
            raise ValueError(
                "give this driver as {use: NAME, settings: {...}}, and move or delete "
                + ", ".join(sorted(map(str, strays)))
            )
        return OwnDriver.model_validate(section)

    return BeforeValidator(choose)


class CameraSettings(Settings):
    """A control that is left out stays as the camera has it, which is usually automatic."""

    # A V4L2 path, or a video file.
    device: str
    # In pixels. By default 640, or a video file's own.
    width: int | None = Field(default=None, ge=32, le=4096)
    # In pixels. By default 480, or a video file's own.
    height: int | None = Field(default=None, ge=32, le=4096)
    # A fixed exposure.
    exposure_ms: float | None = Field(default=None, ge=0.1, le=1000)
    # A fixed colour temperature.
    white_balance_k: int | None = Field(default=None, ge=1000, le=20_000)
    # A fixed focus, in the camera's own steps.
    focus: int | None = Field(default=None, ge=0, le=65_535)

    @property
    def path(self) -> str:
        """A stable path is a link, whose target may change each time the camera is plugged in."""
        return realpath(expanduser(self.device))  # noqa: PTH111 (pathlib's raises on odd names)

    @property
    def is_file(self) -> bool:
        return isfile(self.path)  # noqa: PTH113

    @property
    def size(self) -> tuple[int, int]:
        return self.width or USUAL_WIDTH, self.height or USUAL_HEIGHT


class Hardware(Settings):
    # The share of the robot file's speed limits that is allowed, at most 1.
    speed_scale: float = Field(default=0.25, gt=0)
    # How the arm is reached.
    arm: Annotated[XarmSettings | OwnDriver, _shipped_or_own_section(XarmSettings)]
    # How the hand is reached, if there is one.
    hand: Annotated[LeapSettings | OwnDriver, _shipped_or_own_section(LeapSettings)] | None = None
    # By name, those without a driver of their own. A control that is left out stays as the camera
    # has it.
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)
    # By name, a position for each joint, for `skillweave robot move NAME`.
    poses: dict[Name, tuple[float, ...]] = Field(default_factory=dict)

    @field_validator("speed_scale")
    @classmethod
    def _is_a_share(cls, scale: float) -> float:
        if scale > 1:
            raise ValueError("give a share of at most 1, not a percentage")
        return scale

    @model_validator(mode="after")
    def _cameras_differ(self) -> Self:
        users: dict[str, str] = {}
        for name, camera in self.cameras.items():
            if (first := users.setdefault(camera.path, name)) != name and not camera.is_file:
                raise ValueError(
                    f"the cameras {first} and {name} are both {camera.path}; give each its own "
                    "device, from /dev/v4l/by-path if two of a kind share an ID"
                )
        return self

    @property
    def drivers(self) -> dict[str, DriverSettings]:
        return {"arm": self.arm} | ({"hand": self.hand} if self.hand else {})

    def require_fit(self, robot: Robot) -> None:
        """Refuse whatever cannot be meant for this robot."""
        if problem := next(self._misfits(robot), None):
            raise SkillWeaveError(
                f"The hardware file does not fit the robot {robot.name}. {problem}"
            )

    def _misfits(self, robot: Robot) -> Iterator[str]:
        if robot.has_hand and self.hand is None:
            yield "Give it a hand section."
        if not robot.has_hand and self.hand and self.hand.is_configured:
            yield "It has a hand, and the robot file has none. Add that there, or take it out here."
        for name, section in self.drivers.items():
            joints = (robot.arm if name == "arm" else robot.hand).joints
            is_shipped = section.is_configured and not isinstance(section, OwnDriver)
            if is_shipped and (sliding := [j.name for j in joints if j.type != "revolute"]):
                yield f"The {name}'s driver turns joints, but {sliding[0]} slides. Name your own."
        if isinstance(self.hand, LeapSettings) and self.hand.is_configured:
            for name in sorted(set(self.hand.travel) - set(robot.hand.names)):
                yield f"hand.travel has {name}. Use the hand's joints: {robot.hand.names}."
            for joint in robot.hand.joints:
                lowest, highest = self.hand.travel.get(joint.name, joint.range)
                if not lowest < sum(joint.range) / 2 < highest and any(joint.range):
                    yield (
                        f"hand.travel of {joint.name} lies beside its range, {list(joint.range)}. "
                        f"For the other hand, give it as {[-highest, -lowest]}."
                    )
        for name, camera in self.cameras.items():
            if name not in robot.cameras:
                yield f"It has a camera {name}. Use the robot file's names: {list(robot.cameras)}."
            if (camera.exposure_ms or 0) > 1000 * robot.period:
                yield (
                    f"At {robot.rate_hz:g} Hz, cameras.{name}.exposure_ms can be "
                    f"{1000 * robot.period:.0f} at most. Give milliseconds; v4l2-ctl shows tenths."
                )
        for name, pose in self.poses.items():
            if len(pose) != len(robot.joints):
                yield f"Give poses.{name} {len(robot.joints)} positions, one for each joint."
            for joint, position in zip(robot.joints, pose, strict=False):
                if not joint.range[0] <= position <= joint.range[1]:
                    units = "radians, not degrees" if joint.type == "revolute" else "metres, not mm"
                    yield (
                        f"poses.{name} puts {joint.name} at {position:g}, outside "
                        f"{list(joint.range)}. Give {units}."
                    )
