"""Joy messages, jog keys and hand landmarks in; joint targets out."""

from pathlib import Path

import numpy as np
from skillweave_msgs.msg import RobotStatus, TaskStatus, TeleopStatus
from skillweave_msgs.srv import CommandTeleop
from trajectory_msgs.msg import JointTrajectory

from skillweave_collect.teleop.operator import TICK_S, Teleoperator
from skillweave_collect.teleop.retargeting import Retargeter
from skillweave_collect.teleop.settings import Teleop
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import JOINT_STATE, Message, joint_positions
from skillweave_core.ros import names
from skillweave_core.ros.conversions import targets_message
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_core.targets import JointTargets

JOY, POSES = "sensor_msgs/msg/Joy", "geometry_msgs/msg/PoseArray"
STATUS_PERIOD_S = 0.2


class TeleopNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("teleop")
        settings = Teleop.model_validate_json(self.setting("teleop", str))
        calibration = Path(self.setting("calibration", str))
        retargeter = Retargeter(self.robot.hand, settings.fingers, calibration)
        takes_over = self.setting("takes_over", bool)
        self._operator = operator = Teleoperator(self.robot, settings, retargeter, takes_over)
        # In the twin's kinesthetic mode, the inputs move the person who guides the robot.
        leads_twin = self.setting("leads_twin", bool)
        self._ready_state = RobotStatus.GUIDED if leads_twin else RobotStatus.ENABLED
        topic = names.LEAD_TWIN if leads_twin else self.robot.topics.joint_targets
        self._targets = self.create_publisher(JointTrajectory, topic, 1)
        self._status = self.create_publisher(TeleopStatus, names.TELEOP_STATUS, 1)

        listen = self.subscribe_to_sensor
        if settings.wrist.device != "keyboard":
            listen(JOY, names.JOY, lambda m: operator.hear_joy(m.axes, m.buttons, self.now()), 5)
        listen(JOY, names.JOG, lambda m: operator.hear_jog(m.axes, self.now()), 1)
        listen(POSES, names.HAND_LANDMARKS, self._hear_landmarks, 1)
        listen(JOINT_STATE, self.robot.topics.joint_commands, self._hear_commands, 1)
        self.create_subscription(RobotStatus, names.ROBOT_STATUS, self._heed, 10)
        self.create_subscription(
            TaskStatus, names.TASK_STATUS, lambda m: operator.hear_task(m.paused, self.now()), 10
        )
        self.create_service(CommandTeleop, names.COMMAND_TELEOP, self._command)
        self.every(TICK_S, lambda: self._send(operator.step(self.now())))
        self.every(STATUS_PERIOD_S, self._publish_status)

    def close(self) -> None:
        self._send(self._operator.let_go(self.now()))

    def after_clock_jump(self, cause: str) -> None:
        self._operator.forget_inputs()

    def _hear_landmarks(self, message: Message) -> None:
        points = [(pose.position.x, pose.position.y, pose.position.z) for pose in message.poses]
        self._operator.retargeter.hear(np.array(points), self.now())

    def _hear_commands(self, message: Message) -> None:
        if (joints := joint_positions(message, self.robot.joint_names)) is not None:
            self._operator.hear_commands(joints, self.now())

    def _heed(self, status: Message) -> None:
        self._operator.hear_robot(status.state == self._ready_state, status.speed_scale, self.now())

    def _command(self, request: Message, response: Message) -> Message:
        try:
            if request.command == request.CLUTCH:
                self._operator.toggle_clutch(self.now())
            elif request.command == request.CALIBRATE:
                self._operator.calibrate()
            else:
                raise SkillWeaveError("Ask for CLUTCH or CALIBRATE.")
            response.message = f"The clutch is {'in' if self._operator.is_engaged else 'out'}."
        except SkillWeaveError as error:
            response.code, response.message = response.REFUSED, str(error)
        return response

    def _send(self, targets: JointTargets | None) -> None:
        if targets is not None:
            joints = self.robot.joint_names
            self._targets.publish(targets_message(targets, joints, self.now(), "teleop"))

    def _publish_status(self) -> None:
        advice = self._operator.advice(self.now())
        self._status.publish(TeleopStatus(engaged=self._operator.is_engaged, message=advice))


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
