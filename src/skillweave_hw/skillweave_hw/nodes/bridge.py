"""The real robot on the graph."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.task import Future
from sensor_msgs.msg import JointState

from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.discovery import SOCKETS_ONLY_ENVIRONMENT
from skillweave_core.ros.node import run_node
from skillweave_hw.bridge import Bridge
from skillweave_hw.device import Device, claimed_device, device_names
from skillweave_hw.drivers import Reading
from skillweave_hw.gate import Command, Gate
from skillweave_hw.hardware import DeviceError, Hardware
from skillweave_hw.nodes.robot import RobotNode
from skillweave_hw.rate import RateLoop


class BridgeNode(RobotNode):
    def __init__(self) -> None:
        super().__init__("bridge")
        sys.setswitchinterval(0.001)  # no other thread may keep the servo loop waiting for long
        hardware = Hardware.model_validate_json(self.setting("hardware", str))
        hardware.require_fit(self.robot)
        topics = self.robot.topics
        self._states = self.create_publisher(JointState, topics.joint_states, 10)
        self._commands = self.create_publisher(JointState, topics.joint_commands, 10)
        self._kinematics = Kinematics(self.robot) if self.robot.has_kinematics else None
        if self._kinematics:
            self._tool = self.create_publisher(PoseStamped, topics.tool_pose, 10)
        self._cycles = 0
        self._switches = ThreadPoolExecutor(max_workers=1)

        with ExitStack() as stack:
            devices = [
                stack.enter_context(claimed_device(name, self.robot, hardware))
                for name in device_names(self.robot)
            ]
            self._bridge = bridge = self._connected(devices, self.setting("patience_s", int))
            self._open_devices = stack.pop_all()
        bridge.gate.limiter.speed_scale = hardware.speed_scale
        self._loops = {"servo": RateLoop(bridge.arm.period, self._cycle_arm)}
        if bridge.hand:
            self._loops["hand"] = RateLoop(bridge.hand.period, self._cycle_hand)
        for loop in self._loops.values():
            loop.start()
        self.offer_robot(hardware.poses)
        self.every(0.5, self._require_loops)

    @contextmanager
    def gate(self) -> Iterator[Gate]:
        with self._bridge.lock:
            yield self._bridge.gate

    async def switch(self, command: Command) -> None:
        switches = {
            Command.ENABLE: self._bridge.enable,
            Command.GUIDE: self._bridge.guide,
            Command.RESET: self._bridge.reset,
            Command.RELEASE: self._bridge.release,
            Command.SET_SCENE: self._bridge.set_scene,
        }
        # These wait seconds for the devices, during which the executor must stay free.
        work, done = self._switches.submit(switches[command]), Future()
        work.add_done_callback(done.set_result)
        await done
        work.result()

    def measurements(self) -> dict[str, float]:
        figures = [(name, loop.statistics()) for name, loop in self._loops.items()]
        figures += [(device.name, {**device.latest.diagnostics}) for device in self._bridge.devices]
        return {f"{name}_{key}": value for name, some in figures for key, value in some.items()}

    def close(self) -> None:
        self._switches.shutdown(wait=False, cancel_futures=True)
        self._bridge.close()
        for loop in self._loops.values():
            loop.finish()
        self._open_devices.close()

    def _connected(self, devices: list[Device], patience_s: float) -> Bridge:
        deadline = time.monotonic() + patience_s
        while True:
            try:
                return Bridge(self.robot, *devices)
            except DeviceError:
                if time.monotonic() > deadline:
                    raise
                self.spin_once()

    def _require_loops(self) -> None:
        if not all(loop.is_alive() for loop in self._loops.values()):
            raise SkillWeaveError(
                "A loop of the bridge has crashed. Please report the error above."
            )

    def _cycle_arm(self) -> None:
        now = self.now()
        commands, reading = self._bridge.cycle_arm(now)
        self._cycles += 1
        if self._cycles % 2:  # half the servo rate still has a sample near every image
            self._commands.publish(LIVE_MESSAGES.joint_state(now, self.robot.joint_names, commands))
        if reading:
            self._publish_state(self.robot.arm.names, reading)
            self._publish_tool(reading)

    def _cycle_hand(self) -> None:
        if reading := self._bridge.cycle_hand():
            self._publish_state(self.robot.hand.names, reading)

    def _publish_state(self, names: list[str], reading: Reading) -> None:
        self._states.publish(LIVE_MESSAGES.joint_state(reading.stamp, names, reading.positions))

    def _publish_tool(self, arm: Reading) -> None:
        if self._kinematics and self._tool.get_subscription_count():
            tool = self._kinematics.tool_pose(np.concatenate([arm.positions, self.robot.hand.home]))
            header = LIVE_MESSAGES.header(arm.stamp, self.robot.base_link)
            self._tool.publish(LIVE_MESSAGES.pose(header, tool))


def main() -> None:
    run_node(BridgeNode, SOCKETS_ONLY_ENVIRONMENT)


if __name__ == "__main__":
    main()
