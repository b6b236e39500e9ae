"""What a robot offers the graph on every backend: targets in, commands, status and health."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import ReentrantCallbackGroup
from skillweave_msgs.msg import RobotStatus
from skillweave_msgs.srv import CommandRobot
from trajectory_msgs.msg import JointTrajectory

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message, targets_from
from skillweave_core.ros import names
from skillweave_core.ros.description import offer_description
from skillweave_core.ros.node import TaskNode
from skillweave_hw.commands import Request, obey
from skillweave_hw.gate import STOP_ON_REQUEST, Command, Gate, State
from skillweave_hw.nodes.health import Health
from skillweave_hw.stop_line import StopLine

STATUS_PERIOD_S, HEALTH_PERIOD_S = 0.1, 1.0


class RobotNode(TaskNode, ABC):
    def offer_robot(self, poses: dict[str, tuple[float, ...]]) -> None:
        """Call this once `gate` works."""
        self._poses = {"home": tuple(self.robot.home), **poses}
        self._status = self.create_publisher(RobotStatus, names.ROBOT_STATUS, 10)
        self._health = Health(self)
        self._logged_cause = ""
        # Deep enough that one source's farewell is not overwritten by the next one's first targets.
        topic = self.robot.topics.joint_targets
        self._targets = self.create_subscription(JointTrajectory, topic, self._follow_all, 8)
        self._stop_line = StopLine(self.create_guard_condition(self._stop_from_line).trigger)
        self.create_service(
            CommandRobot,
            names.COMMAND_ROBOT,
            self._command,
            callback_group=ReentrantCallbackGroup(),
        )
        offer_description(self)
        self.every(STATUS_PERIOD_S, self._publish_status)
        self.every(HEALTH_PERIOD_S, self._publish_health)

    @abstractmethod
    def gate(self) -> AbstractContextManager[Gate]: ...

    @abstractmethod
    async def switch(self, command: Command) -> None:
        """Carry out ENABLE, GUIDE, RESET, RELEASE or SET_SCENE, without keeping a stop waiting."""

    def gate_time(self) -> float:
        return self.now()

    def measurements(self) -> dict[str, float]:
        return {}

    def after_clock_jump(self, cause: str) -> None:
        with self.gate() as gate:
            if gate.state != State.DISABLED:
                gate.stop(cause)

    def destroy_node(self) -> None:
        self._stop_line.close()
        super().destroy_node()

    def _stop_from_line(self) -> None:
        with self._stop_line.confirming(), self.gate() as gate:
            gate.stop(STOP_ON_REQUEST)
        self._publish_status()

    def _follow_all(self, message: JointTrajectory) -> None:
        """rclpy hands over one message a spin, so a slow node would only ever see late targets."""
        self._follow(message)
        with self._targets.handle:
            while taken := self._targets.handle.take_message(JointTrajectory, False):
                self._follow(taken[0])

    def _follow(self, message: JointTrajectory) -> None:
        with self.gate() as gate:
            try:
                now = self.gate_time()
                targets = targets_from(message, self.robot.joint_names, now)
                gate.submit(targets, now, message.header.frame_id)
            except SkillWeaveError as error:
                gate.stop(str(error))

    async def _command(self, request: Message, response: Message) -> Message:
        try:
            command = Command.named(request.command)
            asked = Request(command, request.pose, request.joints, request.speed_scale)
            with self.gate() as gate:
                for_devices = obey(asked, gate, self._poses)
            if for_devices is not None:
                await self.switch(for_devices)
        except SkillWeaveError as error:
            response.code, response.message = response.REFUSED, str(error)
        else:
            with self.gate() as gate:
                response.message = f"The robot is {gate.state.label}."
        self._publish_status()
        return response

    def _publish_status(self) -> None:
        with self.gate() as gate:
            scale = float(gate.limiter.speed_scale)
            status = RobotStatus(state=int(gate.state), cause=gate.cause, speed_scale=scale)
        self._status.publish(status)
        if status.cause not in ("", STOP_ON_REQUEST, self._logged_cause):
            self.get_logger().warning(f"The robot is stopped. {status.cause}")
        self._logged_cause = status.cause

    def _publish_health(self) -> None:
        with self.gate() as gate:
            level = DiagnosticStatus.ERROR if gate.state == State.STOPPED else DiagnosticStatus.OK
            summary = gate.cause or gate.state.label
        self._health.publish(level, summary, self.measurements())
