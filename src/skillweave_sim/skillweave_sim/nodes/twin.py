"""The sim backend: the twin stands in for the cameras and the bridge."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import run_node
from skillweave_hw.compliance import CompliantHand
from skillweave_hw.gate import Command, Gate, State
from skillweave_hw.nodes.robot import RobotNode
from skillweave_sim.nodes.world import WorldNode


class TwinNode(WorldNode, RobotNode):
    def __init__(self) -> None:
        super().__init__()
        self._compliance = self._new_compliance()
        self.offer_robot(poses={})
        self.keep_time(self.robot.period)

    def advance(self, steps: int) -> None:
        twin = self.twin
        for _ in range(steps):
            twin.tick(self._led_commands())
        tool = twin.scene.kinematics.tool_pose(twin.joints)
        state = LIVE_MESSAGES.robot_state(self.robot, twin.time, twin.joints, twin.commands, tool)
        self.publish(self.images() | state)

    def gate(self) -> AbstractContextManager[Gate]:
        return nullcontext(self.twin.gate)

    def gate_time(self) -> float:
        return self.twin.time

    async def switch(self, command: Command) -> None:
        gate = self.twin.gate
        if command == Command.RESET:
            gate.reset()
        elif command == Command.SET_SCENE:
            gate.set_scene()
        elif command == Command.RELEASE:
            raise SkillWeaveError("The twin has no release. Rehearse it with --backend emulated.")
        elif gate.state != (state := State.GUIDED if command == Command.GUIDE else State.ENABLED):
            gate.require_not_stopped()
            gate.require_at_rest()
            self._compliance = self._new_compliance()
            gate.switch(state, self.twin.commands)

    def _new_compliance(self) -> CompliantHand:
        hand = self.robot.hand_slice
        return CompliantHand(self.robot.hand, self.twin.commands[hand], self.twin.joints[hand])

    def _led_commands(self) -> Floats | None:
        twin, robot, is_guided = self.twin, self.robot, self.twin.gate.state == State.GUIDED
        arm = self.guide.act(is_guided)
        if not is_guided:
            return None
        fingers = self._compliance.update(twin.joints[robot.hand_slice], robot.period)
        return np.concatenate([twin.commands[robot.arm_slice] if arm is None else arm, fingers])


def main() -> None:
    run_node(TwinNode)


if __name__ == "__main__":
    main()
