"""The real arm and hand on the graph."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.task import Future
from sensor_msgs.msg import JointState

from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import run_node
from skillweave_hw.arm.driver import ArmReport
from skillweave_hw.bridge import ARM_PERIOD, HAND_PERIOD, Bridge
from skillweave_hw.devices import ArmDevice, HandDevice, make_arm, make_hand
from skillweave_hw.gate import Command, Gate
from skillweave_hw.hardware import DeviceError, Hardware
from skillweave_hw.nodes.robot import RobotNode
from skillweave_hw.rate import RateLoop


class BridgeNode(RobotNode):
    def __init__(self) -> None:
        super().__init__("bridge")
        sys.setswitchinterval(0.001)  # no other thread may keep the servo loop waiting for long
        hardware = Hardware.model_validate_json(self.setting("hardware", str))
        topics = self.robot.topics
        self._states = self.create_publisher(JointState, topics.joint_states, 10)
        self._commands = self.create_publisher(JointState, topics.joint_commands, 10)
        self._tool = self.create_publisher(PoseStamped, topics.tool_pose, 10)
        self._kinematics = Kinematics(self.robot)
        self._hand_home = np.array(self.robot.hand.home)
        self._cycles = 0
        self._switches = ThreadPoolExecutor(max_workers=1)

        arm = make_arm(hardware.arm, self._publish_arm)
        hand = make_hand(self.robot.hand, hardware.hand)
        self._bridge = self._connected(arm, hand, self.setting("patience_s", int))
        self._bridge.gate.limiter.speed_scale = hardware.speed_scale
        self._loops = {
            "servo": RateLoop(ARM_PERIOD, self._cycle_arm),
            "hand": RateLoop(HAND_PERIOD, self._cycle_hand),
        }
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
        return {
            "arm_report_hz": self._bridge.arm.report_hz,
            "hand_hottest_celsius": self._bridge.hand.hottest_celsius,
            **{
                f"{n}_{k}": v
                for n, loop in self._loops.items()
                for k, v in loop.statistics().items()
            },
        }

    def close(self) -> None:
        self._switches.shutdown(wait=False, cancel_futures=True)
        self._bridge.close()
        for loop in self._loops.values():
            loop.finish()
        self._bridge.arm.close()
        self._bridge.hand.close()

    def _connected(self, arm: ArmDevice, hand: HandDevice, patience_s: float) -> Bridge:
        deadline = time.monotonic() + patience_s
        while True:
            try:
                return Bridge(self.robot, arm, hand)
            except DeviceError:
                if time.monotonic() > deadline:
                    arm.close()
                    raise
                self.spin_once()

    def _require_loops(self) -> None:
        if not all(loop.is_alive() for loop in self._loops.values()):
            raise SkillWeaveError(
                "A loop of the bridge has crashed. Please report the error above."
            )

    def _publish_arm(self, report: ArmReport) -> None:
        message = LIVE_MESSAGES.joint_state(report.stamp, self.robot.arm.names, report.angles)
        self._states.publish(message)
        if self._tool.get_subscription_count():
            tool = self._kinematics.tool_pose(np.concatenate([report.angles, self._hand_home]))
            header = LIVE_MESSAGES.header(report.stamp, self.robot.base_link)
            self._tool.publish(LIVE_MESSAGES.pose(header, tool))

    def _cycle_arm(self) -> None:
        now = self.now()
        commands = self._bridge.cycle_arm(now)
        self._cycles += 1
        if self._cycles % 2:  # half the servo rate still has a sample near every image
            self._commands.publish(LIVE_MESSAGES.joint_state(now, self.robot.joint_names, commands))

    def _cycle_hand(self) -> None:
        if (reading := self._bridge.cycle_hand()) is not None:
            stamp, angles = reading
            self._states.publish(LIVE_MESSAGES.joint_state(stamp, self.robot.hand.names, angles))


def main() -> None:
    run_node(BridgeNode)


if __name__ == "__main__":
    main()
