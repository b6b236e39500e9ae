"""The arm through the topics and services of xarm_ros2."""

import contextlib
import importlib
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from sensor_msgs.msg import JointState

from skillweave_core.messages import Message, seconds
from skillweave_core.robot import JointGroup
from skillweave_core.ros.conversions import message_class
from skillweave_core.ros.namespace import current_namespace
from skillweave_hw.drivers import DeviceError, Reading
from skillweave_hw.drivers.driver import COMMAND_TIMEOUT_S
from skillweave_hw.drivers.xarm.arm import Xarm
from skillweave_hw.drivers.xarm.link import TIMED_OUT, Report
from skillweave_hw.hardware import XarmSettings

DISCOVERY_S, REPLY_TIMEOUT_S, ENABLE_TIMEOUT_S = 5.0, 0.5, 6.0
ALL_JOINTS = 8
SERVICES = {
    "motion_enable": "SetInt16ById",
    "set_mode": "SetInt16",
    "set_state": "SetInt16",
    "clean_error": "Call",
    "clean_warn": "Call",
    "set_servo_angle_j": "MoveJoint",
    # These three are off by default, and a client of theirs would simply wait.
    "set_tcp_load": "SetTcpLoad",
    "set_collision_sensitivity": "SetInt16",
    "get_err_warn_code": "GetInt16List",
}


def ros2_xarm(group: JointGroup, settings: XarmSettings) -> Xarm:
    return Xarm(Ros2Link(settings), settings)


class Ros2Link:
    """It spins a node of its own, so its calls may block any other thread."""

    rate_remedy = "Launch xarm7_driver.launch.py with report_type:=dev."

    def __init__(self, settings: XarmSettings) -> None:
        try:
            importlib.import_module("xarm_msgs.srv")
        except ModuleNotFoundError as error:
            raise DeviceError(
                "xarm_msgs is missing. Source your xarm_ros2 workspace, or set `driver: sdk`."
            ) from error
        self._namespace = settings.namespace
        self._node = rclpy.create_node(
            "xarm_client", namespace=current_namespace(), use_global_arguments=False
        )
        self._clients = {
            name: self._node.create_client(
                message_class(f"xarm_msgs/srv/{kind}"), f"{settings.namespace}/{name}"
            )
            for name, kind in SERVICES.items()
        }
        self._unread: deque[Reading] = deque(maxlen=1)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._spinner = threading.Thread(target=self._spin, daemon=True)

    def connect(self, on_report: Callable[[Report], None]) -> None:
        for name, client in self._clients.items():
            if not client.wait_for_service(DISCOVERY_S):
                raise DeviceError(
                    f"xarm_ros2 offers no {self._namespace}/{name}. Check that it is running, and "
                    f"that its xarm_user_params.yaml has `{name}: true` under `services`."
                )

        def report(message: Message) -> None:
            stamp, angles = seconds(message.header.stamp), np.array(message.angle, float)
            on_report(Report(stamp, angles, message.state, message.mode, message.cmdnum))

        if not self._spinner.is_alive():
            kind, topic = message_class("xarm_msgs/msg/RobotMsg"), f"{self._namespace}/robot_states"
            self._node.create_subscription(kind, topic, report, 10)
            topic = f"{self._namespace}/joint_states"
            self._node.create_subscription(JointState, topic, self._hear_joints, 10)
            self._spinner.start()

    def close(self) -> None:
        self._executor.shutdown()
        if self._spinner.is_alive():
            self._spinner.join()
        self._node.destroy_node()

    def measure(self) -> Reading | None:
        return self._unread.pop() if self._unread else None

    def errors(self) -> tuple[int, int]:
        reply = self._ask("get_err_warn_code", REPLY_TIMEOUT_S)
        if reply is None or reply.ret != 0:
            raise DeviceError("The link to the arm is lost. Check xarm_ros2, and the arm's cable.")
        return int(reply.datas[0]), int(reply.datas[1])

    def clean_error(self) -> int:
        return self._code("clean_error")

    def clean_warn(self) -> int:
        return self._code("clean_warn")

    def motion_enable(self) -> int:
        return self._code("motion_enable", ENABLE_TIMEOUT_S, id=ALL_JOINTS, data=1)

    def set_mode(self, mode: int) -> int:
        return self._code("set_mode", data=int(mode))

    def set_state(self, state: int) -> int:
        return self._code("set_state", data=state)

    def set_tcp_load(self, kilograms: float, centre: list[float]) -> int:
        return self._code("set_tcp_load", weight=kilograms, center_of_gravity=centre)

    def set_collision_sensitivity(self, level: int) -> int:
        # The vendor's library first makes sure that the arm is at rest, which takes a while.
        return self._code("set_collision_sensitivity", ENABLE_TIMEOUT_S, data=level)

    def set_servo_angle_j(self, angles: list[float]) -> int:
        return self._code("set_servo_angle_j", COMMAND_TIMEOUT_S, angles=angles)

    def _hear_joints(self, message: Message) -> None:
        # A gripper's joints come on the same topic, in messages of their own.
        if message.name and message.name[0].endswith("joint1"):
            self._unread.append(Reading(np.array(message.position), seconds(message.header.stamp)))

    def _code(self, service: str, timeout_s: float = REPLY_TIMEOUT_S, **fields: Any) -> int:
        reply = self._ask(service, timeout_s, **fields)
        return TIMED_OUT if reply is None else int(reply.ret)

    def _ask(self, service: str, timeout_s: float, **fields: Any) -> Message:
        client = self._clients[service]
        return client.call(client.srv_type.Request(**fields), timeout_sec=timeout_s)

    def _spin(self) -> None:
        with contextlib.suppress(ExternalShutdownException):
            self._executor.spin()
