"""What the sim and emulated backends share: real-time physics, cameras, resets and verdicts."""

from abc import ABC, abstractmethod
from contextlib import suppress

import numpy as np
from sensor_msgs.msg import JointState
from skillweave_msgs.srv import JudgeSubtask, ResetTwin
from trajectory_msgs.msg import JointTrajectory

from skillweave_core.clock import JUMP_S
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import TRUE_STATE_TOPIC, Message, targets_from
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode
from skillweave_sim.cameras import Cameras
from skillweave_sim.guide import Guide
from skillweave_sim.recording import true_state
from skillweave_sim.referee import Referee
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

MAX_CATCH_UP_S = 1.0  # a longer pause, such as a laptop's sleep, is skipped


class WorldNode(TaskNode, ABC):
    def __init__(self) -> None:
        super().__init__("twin")
        self.twin = Twin(self.robot, scene_for(self.task))
        self._referee = Referee(self.task, self.twin)
        self._referee.reset(self.task.subtasks[0].name, self.setting("seed", int))
        self._cameras = Cameras(self.twin)
        self._outputs: dict[str, Message] = {}
        self._true_state = self.create_publisher(JointState, TRUE_STATE_TOPIC, 5)
        self.guide = Guide(self.twin)
        self.create_subscription(JointTrajectory, names.LEAD_TWIN, self._lead, 1)
        self.create_service(ResetTwin, names.RESET_TWIN, self._reset_scene)
        self.create_service(JudgeSubtask, names.JUDGE_SUBTASK, self._judge)

    @abstractmethod
    def advance(self, steps: int) -> None:
        """Simulate this many periods, and publish."""

    def after_reset(self) -> None:
        """Runs after each reset of the scene."""

    def keep_time(self, period: float) -> None:
        def catch_up() -> None:
            # Physics keeps to the clock. A late timer costs frames, as it would with real cameras.
            if not -JUMP_S < self.now() - self.twin.time < MAX_CATCH_UP_S:
                # In step with the timer, or every stamp would be off by up to half a period.
                self.twin.time = self.now() - (self.now() - began) % period - period
            if (steps := round((self.now() - self.twin.time) / period)) > 0:
                self.advance(steps)

        began = self.now()
        self.every(period, catch_up)

    def images(self) -> dict[str, Message]:
        return LIVE_MESSAGES.camera_images(self.robot, self.twin.time, self._cameras.images())

    def publish(self, messages: dict[str, Message]) -> None:
        for topic, message in messages.items():
            if topic not in self._outputs:
                self._outputs[topic] = self.create_publisher(type(message), topic, 5)
            self._outputs[topic].publish(message)
        if self._true_state.get_subscription_count():
            self._true_state.publish(true_state(LIVE_MESSAGES, self.twin, self.twin.time))

    def close(self) -> None:
        self._cameras.close()

    def _lead(self, message: JointTrajectory) -> None:
        with suppress(SkillWeaveError):
            positions = targets_from(message, self.robot.joint_names, self.twin.time).positions
            if len(positions) and np.isfinite(positions).all():
                self.guide.intend(positions[0].clip(*self.robot.ranges))

    def _reset_scene(self, request: Message, response: Message) -> Message:
        if self._knows(request.subtask, response):
            time = self.twin.time
            self._referee.reset(request.subtask, request.seed)
            self.twin.time = time
            self.after_reset()
        return response

    def _judge(self, request: Message, response: Message) -> Message:
        if self._knows(request.subtask, response):
            response.achieved = self._referee.has_achieved(request.subtask)
        return response

    def _knows(self, subtask: str, response: Message) -> bool:
        try:
            self.task.subtask(subtask)
        except SkillWeaveError as error:
            response.code, response.message = response.UNKNOWN_SUBTASK, str(error)
        return bool(response.code == response.OK)
