"""Choosing the arm's driver."""

from skillweave_hw.arm.driver import ArmDriver
from skillweave_hw.arm.sdk_driver import SdkDriver
from skillweave_hw.hardware import ArmSettings
from skillweave_hw.nodes.xarm_ros2_driver import XarmRos2Driver


def arm_driver(settings: ArmSettings) -> ArmDriver:
    return SdkDriver(settings) if settings.driver == "sdk" else XarmRos2Driver(settings)
