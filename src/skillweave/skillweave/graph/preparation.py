"""Getting the robot, and the twin's scene if there is one, ready for the next attempt.

Nothing here resets a stop, or enables a robot after one: it waits for a person to do that.
"""

import math

from skillweave_msgs.msg import RobotStatus
from skillweave_msgs.srv import CommandRobot, ResetTwin

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode
from skillweave_hw.gate import Command, State

SETTLE_S = 0.4  # for pictures from before a reset to pass through the graph


class RefusedError(SkillWeaveError):
    """The robot would not carry out a command."""


class Preparation:
    """Its methods spin the node while they wait.

    `status` is the robot's latest. `interruption` says what has kept it from following targets
    since `prepare`, even if that is over by now.
    """

    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self.has_twin = node.setting("backend", str) != "real"
        self.status: Message = RobotStatus()
        self.awaits_start, self.interruption = False, ""
        self._reset = node.create_client(ResetTwin, names.RESET_TWIN)
        self._robot = node.create_client(CommandRobot, names.COMMAND_ROBOT)
        node.create_subscription(RobotStatus, names.ROBOT_STATUS, self._heed, 10)
        if not self.has_twin:
            node.create_service(CommandRobot, names.START_ROLLOUT, self._start)

    def is_ready(self) -> bool:
        services = [self._robot, self._reset] if self.has_twin else [self._robot]
        return all(service.service_is_ready() for service in services)

    def prepare(self, subtask: str, seed: int) -> None:
        """Return once the scene is set and the robot enabled. A real one is left to its user."""
        if self.has_twin:
            while not self.set_scene(subtask, seed):
                self.await_person()
        else:
            print("Set the scene, enable the robot, then run: skillweave robot start", flush=True)
            self.awaits_start = True
            self._node.wait(lambda: not self.awaits_start, "the start", math.inf)
        self.interruption = ""

    def set_scene(self, subtask: str, seed: int, is_guided: bool = False) -> bool:
        """Reset the twin, and leave the robot enabled or guided. False if a stop prevents it."""
        try:
            self.command(Command.SET_SCENE)
            start = ResetTwin.Request(subtask=subtask, seed=seed)
            self._node.result(self._reset.call_async(start), "the twin to reset")
            self._node.pause(SETTLE_S)
            self.command(Command.RESUME_GUIDED if is_guided else Command.RESUME)
        except RefusedError:
            print(
                "The robot was stopped, so the next scene waits. Press Reset and then Enable in "
                "the console, or run `skillweave robot reset` and then `skillweave robot enable`.",
                flush=True,
            )
            return False
        return True

    def await_person(self) -> None:
        self._node.pause(SETTLE_S)  # for the status to catch up with the refusal
        ready = State.ENABLED, State.GUIDED
        self._node.wait(lambda: self.status.state in ready, "an enable", math.inf)

    def command(self, command: Command, **fields: object) -> None:
        asked = self._robot.call_async(CommandRobot.Request(command=command.value, **fields))
        if (reply := self._node.result(asked, f"the robot's {command}")).code != reply.OK:
            raise RefusedError(reply.message)

    def _heed(self, status: Message) -> None:
        self.status = status
        if (state := State(status.state)) in (State.STOPPED, State.DISABLED, State.GUIDED):
            self.interruption = self.interruption or status.cause or f"It is {state.label}."

    def _start(self, _: Message, response: Message) -> Message:
        if not self.awaits_start:
            response.code, response.message = response.REFUSED, "Wait until the graph asks for it."
        elif (state := State(self.status.state)) != State.ENABLED:
            response.code = response.REFUSED
            response.message = f"The robot is {state.label}. Enable it, then start."
        else:
            self.awaits_start, response.message = False, "Starting."
        return response
