"""The console on the graph: what the nodes say goes to the page, and its buttons to them."""

import asyncio
import math
import threading
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from rclpy.subscription import Subscription
from sensor_msgs.msg import Joy
from skillweave_msgs.msg import RecorderStatus, RobotStatus, SteeringState, TaskStatus, TeleopStatus
from skillweave_msgs.srv import CommandRobot, CommandTeleop, Record, TakeOver

from skillweave.console.review import Review
from skillweave.console.server import serve
from skillweave_collect.teleop.settings import AXES, Teleop
from skillweave_core import bags
from skillweave_core.arrays import Pixels
from skillweave_core.drawing import outlined, size_for
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.frames import mask_topic
from skillweave_core.messages import Message, decode_image, image_type
from skillweave_core.ros import names
from skillweave_core.ros.node import REPLY_S, TaskNode, run_node
from skillweave_hw.gate import State

VIEW_HEIGHT = 360
STALE_S = 1.5  # what is older is not shown, and pictures that nobody asks for are not heard
STATUSES = {
    "robot": (RobotStatus, names.ROBOT_STATUS),
    "recorder": (RecorderStatus, names.RECORDER_STATUS),
    "teleop": (TeleopStatus, names.TELEOP_STATUS),
    "task": (TaskStatus, names.TASK_STATUS),
    "steering": (SteeringState, names.STEERING_STATE),
}
SERVICES = {
    CommandRobot: names.COMMAND_ROBOT,
    Record: names.RECORD,
    TakeOver: names.TAKE_OVER,
    CommandTeleop: names.COMMAND_TELEOP,
}
COMMANDS = {
    "take": (Record, Record.Request.START_OR_SAVE),
    "discard": (Record, Record.Request.DISCARD),
    "redo": (Record, Record.Request.REDO),
    "undo": (Record, Record.Request.UNDO),
    "next": (Record, Record.Request.NEXT_SUBTASK),
    "clutch": (CommandTeleop, CommandTeleop.Request.CLUTCH),
    "calibrate": (CommandTeleop, CommandTeleop.Request.CALIBRATE),
    "stop": (CommandRobot, "stop"),
}


class ConsoleNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("console")
        given = self.setting("teleop", str)  # only where the graph records
        self._keys = (
            Teleop.model_validate_json(given).model_dump(include={"keys", "jog_keys"})
            if given
            else {}
        )
        self._statuses: dict[str, tuple[float, Message]] = {}
        for name, (kind, topic) in STATUSES.items():
            self.create_subscription(kind, topic, partial(self._note, name), 1)
        self._clients_by_kind = {
            kind: self.create_client(kind, name) for kind, name in SERVICES.items()
        }
        self._jog = self.create_publisher(Joy, names.JOG, 1)
        self._pictures: dict[str, bags.Record] = {}
        self._watching: list[Subscription] = []
        self._viewed = -math.inf
        self.every(0.25, self._watch_if_viewed)

        folder = TaskFolder(Path(self.setting("folder", str)))
        review = Review(self.task, self.robot, folder, is_locked=bool(given))
        arguments = review, self, self.setting("port", int)
        self._server = threading.Thread(target=serve, args=arguments, daemon=True)
        self._server.start()

    def state(self) -> dict[str, Any]:
        state = {name: _plain(self._fresh(name)) for name in STATUSES} | self._keys
        if state["robot"] is not None:
            state["robot"]["state"] = State(state["robot"]["state"]).label
        return state | {"enable": self._enabling_command()}

    def view(self, camera: str) -> bytes | None:
        self._viewed = self.now()
        if (image := self._picture(self.robot.cameras.get(camera, ""), "rgb8")) is None:
            return None
        masks = [self._picture(mask_topic(camera, name), "mono8") for name in self.task.objects]
        picture = outlined(image, masks, size_for(image, VIEW_HEIGHT))
        return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()

    def jog(self, axes: list[float]) -> None:
        if len(axes) != len(AXES) or max(map(abs, axes)) > 1:
            raise SkillWeaveError(f"Give the axes {AXES}, each from -1 to 1.")
        self._jog.publish(Joy(axes=axes))

    async def command(self, name: str) -> str:
        kind, request = self._request(name)
        if not self._clients_by_kind[kind].service_is_ready():
            raise SkillWeaveError(f"Nothing offers {SERVICES[kind]} in this graph, or not yet.")
        answered: Future[Message] = Future()
        answered.set_running_or_notify_cancel()  # so that a late reply finds it still open
        asked = self._clients_by_kind[kind].call_async(request)
        asked.add_done_callback(lambda reply: answered.set_result(reply.result()))
        try:
            reply = await asyncio.wait_for(asyncio.wrap_future(answered), REPLY_S)
        except TimeoutError as error:
            raise SkillWeaveError(f"{SERVICES[kind]} gave no answer. See the terminal.") from error
        if reply.code != reply.OK:
            raise SkillWeaveError(reply.message)
        return str(reply.message)

    def _request(self, name: str) -> tuple[Any, Message]:
        task = self._fresh("task")
        if name == "takeover":
            return TakeOver, TakeOver.Request(pause=not (task and task.paused))
        commands = COMMANDS | {"enable": (CommandRobot, self._enabling_command())}
        if name not in commands:
            raise SkillWeaveError(f"Choose a command from {[*commands, 'takeover']}.")
        if task is not None and name in ("take", "redo", "next"):
            raise SkillWeaveError("While a task runs, takes begin when you take over.")
        kind, command = commands[name]
        return kind, kind.Request(command=command)

    def _enabling_command(self) -> str:
        robot, recorder = self._fresh("robot"), self._fresh("recorder")
        wants_guiding = recorder is not None and recorder.modality == "kinesthetic"
        return State(State.STOPPED if robot is None else robot.state).next_command(wants_guiding)

    def _note(self, name: str, status: Message) -> None:
        self._statuses[name] = self.now(), status

    def _fresh(self, name: str) -> Message | None:
        heard, status = self._statuses.get(name, (-math.inf, None))
        return status if self.now() - heard < STALE_S else None

    def _picture(self, topic: str, encoding: str) -> Pixels | None:
        record = self._pictures.get(topic)
        if record is None or self.now() - record.received > STALE_S:
            return None
        return decode_image(deserialise(record), encoding)

    def _watch_if_viewed(self) -> None:
        if not self._server.is_alive():
            raise SkillWeaveError("The console's server has ended. Its error is above.")
        if self.now() - self._viewed > STALE_S:
            while self._watching:
                self.destroy_subscription(self._watching.pop())
        elif not self._watching:
            cameras = self.robot.cameras
            masks = [mask_topic(camera, name) for camera in cameras for name in self.task.objects]
            kinds = {topic: image_type(topic) for topic in [*cameras.values(), *masks]}
            self._watching = self.subscribe_to_records(
                kinds, lambda record: self._pictures.update({record.topic: record}), depth=1
            )


def _plain(value: Any) -> Any:
    """A status message as JSON's types, less its pictures and lists of numbers."""
    if hasattr(value, "get_fields_and_field_types"):
        fields = set(value.get_fields_and_field_types()) - {"attention", "candidate_scores"}
        return {name: _plain(getattr(value, name)) for name in fields}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def main() -> None:
    run_node(ConsoleNode)


if __name__ == "__main__":
    main()
