"""The console on the graph: what the nodes say goes to the page, and its buttons to them."""

import asyncio
import json
import math
import time
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from sensor_msgs.msg import Joy
from skillweave_msgs.msg import (
    RecorderStatus,
    RobotStatus,
    RunStatus,
    SteeringState,
    TaskStatus,
    TeleopStatus,
    TrialStatus,
)
from skillweave_msgs.srv import CommandRobot, CommandTeleop, CommandTrial, Record, TakeOver

from skillweave.console.board import Board, Control, Source
from skillweave.console.review import Review
from skillweave.console.server import Server
from skillweave.trials.ghost import with_ghost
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
from skillweave_core.ros.sensors import SensorSubscription
from skillweave_hw.gate import Command

VIEW_HEIGHT = 360
STALE_S = 1.5  # an older picture is not shown, and those that nobody asks for are not heard
STATUSES = {
    Source.ROBOT: (RobotStatus, names.ROBOT_STATUS),
    Source.RECORDER: (RecorderStatus, names.RECORDER_STATUS),
    Source.TELEOP: (TeleopStatus, names.TELEOP_STATUS),
    Source.SEQUENCER: (TaskStatus, names.TASK_STATUS),
    Source.RUNNER: (RunStatus, names.RUN_STATUS),
    Source.TRIAL: (TrialStatus, names.TRIAL_STATUS),
}
SERVICES = {
    names.COMMAND_ROBOT: CommandRobot,
    names.START_ROLLOUT: CommandRobot,
    names.RECORD: Record,
    names.TAKE_OVER: TakeOver,
    names.COMMAND_TELEOP: CommandTeleop,
    names.COMMAND_TRIAL: CommandTrial,
}
IN_TRIALS = Control.PROCEED, Control.SUCCEEDED, Control.FAILED, Control.VOID, Control.RETRACT
REQUESTS = {
    Control.TAKE: (names.RECORD, {"command": Record.Request.START_OR_SAVE}),
    Control.DISCARD: (names.RECORD, {"command": Record.Request.DISCARD}),
    Control.REDO: (names.RECORD, {"command": Record.Request.REDO}),
    Control.UNDO: (names.RECORD, {"command": Record.Request.UNDO}),
    Control.NEXT: (names.RECORD, {"command": Record.Request.NEXT_SUBTASK}),
    Control.CLUTCH: (names.COMMAND_TELEOP, {"command": CommandTeleop.Request.CLUTCH}),
    Control.CALIBRATE: (names.COMMAND_TELEOP, {"command": CommandTeleop.Request.CALIBRATE}),
    Control.START: (names.START_ROLLOUT, {}),
    Control.STOP: (names.COMMAND_ROBOT, {"command": Command.STOP}),
    **{control: (names.COMMAND_TRIAL, {"command": control.value}) for control in IN_TRIALS},
}


class ConsoleNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("console")
        given = self.setting("teleop", str)  # only where the graph records
        self._board = Board(Teleop.model_validate_json(given) if given else None)
        self._trial_keys = json.loads(self.declare_parameter("trial_keys", "{}").value)
        for source, (kind, topic) in STATUSES.items():
            self.create_subscription(kind, topic, partial(self._hear, source), 1)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._board.hear_steering, 1)
        self._callers = {name: self.create_client(kind, name) for name, kind in SERVICES.items()}
        self._jog = self.create_publisher(Joy, names.JOG, 1)
        self._pictures: dict[str, bags.Record] = {}
        self._watching: list[SensorSubscription] = []
        self._viewed = -math.inf
        self.every(0.25, self._watch_if_viewed)

        folder = TaskFolder(Path(self.setting("folder", str)))
        review = Review(self.task, self.robot, folder, is_locked=bool(given))
        self._server = Server(review, self, self.setting("port", int))

    def close(self) -> None:
        self._server.close()  # or a key that is held would be published by a node that has gone

    def state(self) -> dict[str, Any]:
        return self._board.state(time.monotonic()) | {"trial_keys": self._trial_keys}

    def view(self, camera: str) -> bytes | None:
        self._viewed = self.now()
        if (image := self._picture(self.robot.cameras.get(camera, ""), "rgb8")) is None:
            return None
        if trial := self._board.fresh(Source.TRIAL, time.monotonic()):
            # Without masks, by which a person could come to know each contender.
            masks: list[Pixels | None] = []
            image = with_ghost(image, Path(trial.ghost), camera) if trial.ghost else image
        else:
            masks = [self._picture(mask_topic(camera, name), "mono8") for name in self.task.objects]
        image = self.robot.framed(camera, image)
        picture = outlined(image, masks, size_for(image, VIEW_HEIGHT))
        return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()

    def jog(self, axes: list[float]) -> None:
        if len(axes) != len(AXES) or max(map(abs, axes)) > 1:
            raise SkillWeaveError(f"Give the axes {AXES}, each from -1 to 1.")
        self._jog.publish(Joy(axes=axes))

    async def command(self, control: Control) -> str:
        return await self._call(*self._request(control))

    async def note(self, text: str) -> str:
        fields = {"command": CommandTrial.Request.NOTE, "note": text}
        return await self._call(names.COMMAND_TRIAL, fields)

    async def _call(self, service: str, fields: dict[str, Any]) -> str:
        if not self._callers[service].service_is_ready():
            raise SkillWeaveError(f"Nothing offers {service} in this graph, or not yet.")
        answered: Future[Message] = Future()
        answered.set_running_or_notify_cancel()  # so that a late reply finds it still open
        asked = self._callers[service].call_async(SERVICES[service].Request(**fields))
        asked.add_done_callback(lambda reply: answered.set_result(reply.result()))
        try:
            reply = await asyncio.wait_for(asyncio.wrap_future(answered), REPLY_S)
        except TimeoutError as error:
            raise SkillWeaveError(f"{service} gave no answer. See the terminal.") from error
        if reply.code != reply.OK:
            raise SkillWeaveError(reply.message)
        return str(reply.message)

    def _request(self, control: Control) -> tuple[str, dict[str, Any]]:
        self._board.require_allowed(control)
        if control == Control.TAKEOVER:
            return names.TAKE_OVER, {"pause": not self._board.is_paused(time.monotonic())}
        if control == Control.ENABLE:
            return names.COMMAND_ROBOT, {"command": self._board.enabling_command(time.monotonic())}
        return REQUESTS[control]

    def _hear(self, source: Source, status: Message) -> None:
        self._board.hear(source, status, time.monotonic())

    def _picture(self, topic: str, encoding: str) -> Pixels | None:
        record = self._pictures.get(topic)
        if record is None or self.now() - record.received > STALE_S:
            return None
        return decode_image(deserialise(record), encoding)

    def _watch_if_viewed(self) -> None:
        if not self._server.thread.is_alive():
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


def main() -> None:
    run_node(ConsoleNode)


if __name__ == "__main__":
    main()
