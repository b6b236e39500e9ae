"""The twin on the graph: it stands in for the cameras and both bridges, in real time."""

from skillweave_msgs.srv import JudgeSubtask, ResetTwin
from trajectory_msgs.msg import JointTrajectory

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES, targets_from
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

MAX_CATCH_UP_S = 1.0  # a longer pause, such as a laptop's sleep, is skipped


class TwinNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("twin")
        self._twin = Twin(self.robot, scene_for(self.task))
        self._twin.reset_for_rollout(self.task.subtasks[0].name, self.setting("seed", int))
        self._cameras = Cameras(self._twin)
        self._outputs = {
            topic: self.create_publisher(type(message), topic, 5)
            for topic, message in self._observation().items()
        }
        self.create_subscription(JointTrajectory, self.robot.topics.joint_targets, self._follow, 1)
        self.create_service(ResetTwin, names.RESET_TWIN, self._reset)
        self.create_service(JudgeSubtask, names.JUDGE_SUBTASK, self._judge)
        self._twin.time = self.now()
        self.create_timer(self.robot.period, self._advance)

    def close(self) -> None:
        self._cameras.close()

    def _advance(self) -> None:
        # Physics keeps to the clock. A late timer costs frames, as it would with real cameras.
        ticks = round((self.now() - self._twin.time) / self.robot.period)
        if ticks * self.robot.period > MAX_CATCH_UP_S:
            self._twin.time, ticks = self.now() - self.robot.period, 1
        for _ in range(ticks):
            self._twin.tick()
        if ticks > 0:
            for topic, message in self._observation().items():
                self._outputs[topic].publish(message)

    def _observation(self) -> dict[str, Message]:
        twin = self._twin
        tool = twin.scene.kinematics.tool_pose(twin.joints)
        return {
            **LIVE_MESSAGES.camera_images(self.robot, twin.time, self._cameras.images()),
            **LIVE_MESSAGES.robot_state(self.robot, twin.time, twin.joints, twin.commands, tool),
        }

    def _follow(self, message: JointTrajectory) -> None:
        try:
            self._twin.submit(targets_from(message, self.robot.joint_names, self._twin.time))
        except SkillWeaveError as error:
            self.get_logger().error(str(error), throttle_duration_sec=1)

    def _reset(self, request: Message, response: Message) -> Message:
        if self._knows(request.subtask, response):
            time = self._twin.time
            self._twin.reset_for_rollout(request.subtask, request.seed)
            self._twin.time = time
        return response

    def _judge(self, request: Message, response: Message) -> Message:
        if self._knows(request.subtask, response):
            response.achieved = self._twin.scene.succeeded(request.subtask)
        return response

    def _knows(self, subtask: str, response: Message) -> bool:
        try:
            self.task.subtask(subtask)
        except SkillWeaveError as error:
            response.code, response.message = response.UNKNOWN_SUBTASK, str(error)
        return bool(response.code == response.OK)


def main() -> None:
    run_node(TwinNode)


if __name__ == "__main__":
    main()
