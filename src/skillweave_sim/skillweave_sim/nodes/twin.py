"""The sim backend: the twin stands in for the cameras and the bridge."""

from contextlib import AbstractContextManager, nullcontext

from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import run_node
from skillweave_hw.gate import Gate, State
from skillweave_hw.nodes.robot import RobotNode
from skillweave_sim.nodes.world import WorldNode


class TwinNode(WorldNode, RobotNode):
    def __init__(self) -> None:
        super().__init__()
        self.offer_robot(poses={})
        self.keep_time(self.robot.period)

    def advance(self, steps: int) -> None:
        twin = self.twin
        for _ in range(steps):
            twin.tick()
        tool = twin.scene.kinematics.tool_pose(twin.joints)
        state = LIVE_MESSAGES.robot_state(self.robot, twin.time, twin.joints, twin.commands, tool)
        self.publish(self.images() | state)

    def gate(self) -> AbstractContextManager[Gate]:
        return nullcontext(self.twin.gate)

    def gate_time(self) -> float:
        return self.twin.time

    async def switch(self, command: str) -> None:
        gate = self.twin.gate
        if command == "reset":
            gate.reset()
        elif command != "enable":
            raise SkillWeaveError(
                f"The twin has no {command}. Rehearse it with --backend emulated."
            )
        elif gate.state in (State.DISABLED, State.STOPPED):
            gate.switch(State.ENABLED, self.twin.commands)


def main() -> None:
    run_node(TwinNode)


if __name__ == "__main__":
    main()
