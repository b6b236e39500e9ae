"""Checks of the install and of each device. They only read, so nothing moves."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from skillweave.graph.backends import OPTIONS
from skillweave.graph.environment import ros_environment
from skillweave.project import SHIPPED, Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import has_extra
from skillweave_core.robot import Robot
from skillweave_core.ros.discovery import (
    LOOPBACK_ENVIRONMENT,
    claim_namespace,
    keeps_own_middleware,
)
from skillweave_core.streams import SLOW_SHARE
from skillweave_hw.camera import Camera
from skillweave_hw.device import claimed_device, device_names
from skillweave_hw.hardware import Hardware, LeapSettings
from skillweave_policy.devices import examine_device

SAMPLES = 30
USB_SERIAL_DEVICES = Path("/sys/bus/usb-serial/devices")
UDEV_REMEDY = (
    f"sudo cp {(SHIPPED / 'config/udev/99-skillweave.rules').resolve()} /etc/udev/rules.d/ && "
    "sudo udevadm control --reload, then plug the hand in again."
)


def examine(project: Project, hardware: Hardware) -> bool:
    """Print a line for each check, and return whether all passed. Unset devices are skipped."""
    robot, shell = project.robot, dict(os.environ)
    hardware.require_fit(robot)
    unset = [name for name in device_names(robot) if not hardware.drivers[name].is_configured]
    with ExitStack() as stack:
        if not _report("ROS 2", partial(_start_ros, stack)):
            return False
        checks: dict[str, Callable[[], str]] = {
            "middleware": partial(middleware, shell),
            "DDS": _dds,
            "inference": examine_device,
        }
        if project.task.scene is not None and has_extra("twin"):
            checks["twin"] = partial(_twin, project)
        if isinstance(hardware.hand, LeapSettings) and hardware.hand.port:
            checks["hand port"] = partial(hand_port, hardware.hand.port)
        for name in device_names(robot):
            if name not in unset:
                checks[name] = partial(_device, name, robot, hardware)
        if hardware.cameras or not unset:
            checks |= {
                f"camera {name}": partial(_camera, name, robot, hardware) for name in robot.cameras
            }
        results = [_report(name, check) for name, check in checks.items()]
    for name in unset:
        print(f"skipped {name}: give {OPTIONS[name][0]} or --hardware to check it")
    return all(results)


def middleware(shell: Mapping[str, str]) -> str:
    """Our nodes ignore the shell's choice, but a camera's or an arm's own driver follows it."""
    if keeps_own_middleware():
        return "this shell's own"
    ours = LOOPBACK_ENVIRONMENT["RMW_IMPLEMENTATION"]
    if (chosen := shell.get("RMW_IMPLEMENTATION") or ours) != ours:
        raise SkillWeaveError(
            f"This shell is set to {chosen}, but SkillWeave uses {ours}, and may not hear drivers "
            f"that are started here. Run: export RMW_IMPLEMENTATION={ours}"
        )
    if server := shell.get("ROS_DISCOVERY_SERVER"):
        raise SkillWeaveError(
            f"This shell is set to the discovery server {server}, so SkillWeave would not find "
            "drivers that are started here. Run: unset ROS_DISCOVERY_SERVER"
        )
    return f"this shell is set to no other than SkillWeave's, {ours}"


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
    stack.enter_context(claim_namespace())  # a running graph's devices are left to it
    from skillweave.graph.probe import ros_started

    stack.enter_context(ros_started())
    return "rclpy starts, and skillweave_msgs is built"


def _dds() -> str:
    from skillweave.graph.probe import image_arrivals

    return f"640 x 480 images pass at {_rate(image_arrivals()):.0f} Hz within this computer"


def _twin(project: Project) -> str:
    from skillweave_sim.cameras import Cameras
    from skillweave_sim.scenes import scene_for
    from skillweave_sim.twin import Twin

    with closing(Cameras(Twin(project.robot, scene_for(project.task)))) as cameras:
        return f"draws the cameras {', '.join(cameras.images())}"


def _device(name: str, robot: Robot, hardware: Hardware) -> str:
    with claimed_device(name, robot, hardware) as device:
        device.connect()
        findings, stamps = device.examine(), []
        for _ in range(SAMPLES):
            stamps.append(device.await_reading().stamp)
            time.sleep(np.clip(stamps[-1] + device.period - time.time(), 0, device.period))
    rate, needed = _rate(stamps), min(robot.rate_hz, 1 / device.period)
    if rate < SLOW_SHARE * needed:
        raise SkillWeaveError(f"It reads at {rate:.0f} Hz, not {needed:g}. Check its connection.")
    return "; ".join(filter(None, [f"reads at {rate:.0f} Hz", findings]))


def _camera(name: str, robot: Robot, hardware: Hardware) -> str:
    from skillweave.graph.probe import image_arrivals

    findings = ""
    if name in hardware.cameras:
        with closing(Camera(hardware.cameras[name], robot.rate_hz)) as camera:
            rate = _rate([camera.read()[0] for _ in range(SAMPLES)])
            height, width, _ = camera.read()[1].shape
            findings = f", {width} x {height}"
            if automatic := camera.automatic_controls():
                findings += f"; automatic, unless the hardware file fixes: {', '.join(automatic)}"
    else:
        rate = _rate(image_arrivals(robot.cameras[name]))
    if rate < SLOW_SHARE * robot.rate_hz:
        raise SkillWeaveError(
            f"It gives {rate:.0f} Hz, not {robot.rate_hz:g}. Add light, or use another USB bus."
        )
    return f"{rate:.0f} Hz{findings}"


def _rate(times: list[float]) -> float:
    return 1 / max(float(np.median(np.diff(times))), 1e-6)
