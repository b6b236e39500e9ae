"""The drivers that a hardware file can name."""

from collections.abc import Callable

from skillweave_core.robot import Hand
from skillweave_hw.arm.arm import Arm
from skillweave_hw.arm.driver import ArmReport
from skillweave_hw.arm.sdk_driver import SdkDriver
from skillweave_hw.devices import ArmDevice, HandDevice
from skillweave_hw.hand.leap import LeapHand
from skillweave_hw.hardware import ArmSettings, HandSettings
from skillweave_hw.nodes.xarm_ros2_driver import XarmRos2Driver

ARMS: dict[str, Callable[[ArmSettings, Callable[[ArmReport], None]], ArmDevice]] = {
    "sdk": lambda settings, on_report: Arm(SdkDriver(settings), settings, on_report),
    "xarm_ros2": lambda settings, on_report: Arm(XarmRos2Driver(settings), settings, on_report),
}
HANDS: dict[str, Callable[[Hand, HandSettings], HandDevice]] = {"dynamixel": LeapHand}
