"""Checks of the install and of each device. They only read, so nothing moves."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from skillweave.graph.environment import ros_environment
from skillweave.project import SHIPPED, Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.ros.discovery import claim_domain
from skillweave_core.streams import SLOW_SHARE
from skillweave_hw.camera import Camera
from skillweave_hw.devices import make_arm, make_hand
from skillweave_hw.hardware import Hardware
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

USB_SERIAL_DEVICES = Path("/sys/bus/usb-serial/devices")
UDEV_REMEDY = (
    f"sudo cp {(SHIPPED / 'config/udev/99-skillweave.rules').resolve()} /etc/udev/rules.d/ && "
    "sudo udevadm control --reload, then plug the hand in again."
)


def examine(project: Project, hardware: Hardware) -> bool:
    """Print a line for each check, and return whether all passed. Unset devices are skipped."""
    robot = project.robot
    with ExitStack() as stack:
        if not _report("ROS 2", partial(_start_ros, stack)):
            return False
        checks: dict[str, Callable[[], str]] = {"DDS": _dds}
        if project.task.scene is not None:
            checks["twin"] = partial(_twin, project)
        if hardware.arm.is_configured:
            checks["arm"] = partial(_arm, hardware)
        if hardware.hand.port:
            checks["hand port"] = partial(hand_port, hardware.hand.port)
            checks["hand"] = partial(_hand, robot, hardware)
        if hardware.cameras or {"arm", "hand"} <= set(checks):
            checks |= {
                f"camera {name}": partial(_camera, name, robot, hardware) for name in robot.cameras
            }
        results = [_report(name, check) for name, check in checks.items()]
    for device, option in (("arm", "--arm-address"), ("hand", "--hand-port")):
        if device not in checks:
            print(f"skipped {device}: give {option} or --hardware to check it")
    return all(results)


def hand_port(port: str) -> str:
    device = Path(port).resolve()
    if not device.exists():
        raise SkillWeaveError(f"{port} does not exist. Plug it in, and look in /dev/serial/by-id.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise SkillWeaveError(
            f"No access to {port}. Run: sudo adduser $USER dialout; log in again."
        )
    timer = USB_SERIAL_DEVICES / device.name / "latency_timer"
    if not timer.exists():
        return "accessible, and has no USB latency timer"
    if (latency := int(timer.read_text())) > 1:
        raise SkillWeaveError(f"Its USB latency is {latency} ms, not 1. Run: {UDEV_REMEDY}")
    return "accessible, with a USB latency of 1 ms"


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"ok      {name}: {check()}", flush=True)
    except SkillWeaveError as error:
        print(f"FAILED  {name}: {error}", flush=True)
        return False
    return True


def _start_ros(stack: ExitStack) -> str:
    os.environ.update(ros_environment())
    stack.enter_context(claim_domain())  # a running graph's devices are left to it
    from skillweave.graph.probe import ros_started

    stack.enter_context(ros_started())
    return "rclpy starts, and skillweave_msgs is built"


def _dds() -> str:
    from skillweave.graph.probe import image_arrivals

    return f"640 x 480 images pass at {_rate(image_arrivals()):.0f} Hz, on this computer only"


def _twin(project: Project) -> str:
    with closing(Cameras(Twin(project.robot, scene_for(project.task)))) as cameras:
        return f"draws the cameras {', '.join(cameras.images())}"


def _arm(hardware: Hardware) -> str:
    with closing(make_arm(hardware.arm, lambda _: None)) as arm:
        arm.connect()
        time.sleep(0.5)
        arm.require_no_error()
        return f"no error, and reports at {arm.report_hz:.0f} Hz"


def _hand(robot: Robot, hardware: Hardware) -> str:
    with closing(make_hand(robot.hand, hardware.hand)) as hand:
        hand.connect()
        return hand.examine()


def _camera(name: str, robot: Robot, hardware: Hardware) -> str:
    from skillweave.graph.probe import image_arrivals

    if name in hardware.cameras:
        with closing(Camera(hardware.cameras[name], robot.rate_hz)) as camera:
            rate = _rate([camera.read()[0] for _ in range(30)])
    else:
        rate = _rate(image_arrivals(robot.cameras[name]))
    if rate < SLOW_SHARE * robot.rate_hz:
        raise SkillWeaveError(
            f"It gives {rate:.0f} Hz, not {robot.rate_hz:g}. Add light, or use another USB bus."
        )
    return f"{rate:.0f} Hz"


def _rate(times: list[float]) -> float:
    return 1 / max(float(np.median(np.diff(times))), 1e-6)
