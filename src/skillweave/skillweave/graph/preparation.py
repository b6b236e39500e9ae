"""Getting the robot, and the twin's scene if there is one, ready for the next attempt."""

import math

from skillweave_msgs.srv import CommandRobot, ResetTwin

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode

SETTLE_S = 0.4  # for pictures from before a reset to pass through the graph


class Preparation:
    """Its methods spin the node while they wait."""

    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._backend = node.setting("backend", str)
        self.has_twin = self._backend != "real"
        self._reset = node.create_client(ResetTwin, names.RESET_TWIN)
        self._robot = node.create_client(CommandRobot, names.COMMAND_ROBOT)
        self._awaits_start = False
        if not self.has_twin:
            node.create_service(CommandRobot, names.START_ROLLOUT, self._start)

    def is_ready(self) -> bool:
        services = [self._robot, self._reset] if self.has_twin else [self._robot]
        return all(service.service_is_ready() for service in services)

    def prepare(self, subtask: str, seed: int, command: str = "enable") -> None:
        """Reset the twin and give the robot this command. A real robot is left to its user."""
        if not self.has_twin:
            print("Set the scene, enable the robot, then run: skillweave robot start", flush=True)
            self._awaits_start = True
            self._node.wait(lambda: not self._awaits_start, "the start", math.inf)
            return
        self.command("stop")
        if self._backend == "emulated":
            # The fingers need power to keep their new pose, and the bridge must let go of the old.
            self.command("reset", "enable", "stop", "reset")
        start = ResetTwin.Request(subtask=subtask, seed=seed)
        self._node.result(self._reset.call_async(start), "the twin to reset")
        self._node.pause(SETTLE_S)
        self.command(command)

    def command(self, *commands: str, **fields: object) -> None:
        for command in commands:
            asked = self._robot.call_async(CommandRobot.Request(command=command, **fields))
            if (reply := self._node.result(asked, f"the robot's {command}")).code != reply.OK:
                raise SkillWeaveError(reply.message)

    def _start(self, _: Message, response: Message) -> Message:
        if self._awaits_start:
            self._awaits_start, response.message = False, "Starting."
        else:
            response.code, response.message = response.REFUSED, "Wait until the graph asks for it."
        return response
