"""A rollout's bag: what it holds, and when it stops growing. It knows no ROS."""

from functools import cache
from pathlib import Path

from rosbags.typesys import get_types_from_msg

from skillweave.graph.environment import INTERFACES
from skillweave_collect.take import FULL_DISK, Take, is_nearly_full
from skillweave_core.bags import Record
from skillweave_core.episode import TYPES
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import FrameAssembler
from skillweave_core.messages import optional_topics, recorded_topics
from skillweave_core.robot import Robot
from skillweave_core.ros import names
from skillweave_core.task import Task
from skillweave_core.urdf import urdf_of

OWN_TOPICS = {
    names.STEERING_STATE: "skillweave_msgs/msg/SteeringState",
    names.TASK_STATUS: "skillweave_msgs/msg/TaskStatus",
    names.ROBOT_STATUS: "skillweave_msgs/msg/RobotStatus",
}
STRING = "std_msgs/msg/String"
LONGEST_PAUSE_S = 60.0


@cache
def register_own_messages() -> None:
    """So that bags with them can be written and read without ROS."""
    for kind in OWN_TOPICS.values():
        definition = INTERFACES / f"{kind.removeprefix('skillweave_msgs/')}.msg"
        TYPES.register(get_types_from_msg(definition.read_text("utf-8"), kind))


def rollout_topics(task: Task, robot: Robot) -> dict[str, str]:
    """With their types."""
    return {
        **recorded_topics(robot),
        **optional_topics(robot),
        **FrameAssembler(robot, task.masked_objects).topic_types,
        **OWN_TOPICS,
        robot.topics.joint_targets: "trajectory_msgs/msg/JointTrajectory",
        names.DIAGNOSTICS: "diagnostic_msgs/msg/DiagnosticArray",
    }


class RolloutBag:
    """`identity` names the policies. `now` is in seconds on the records' clock."""

    def __init__(self, path: Path, robot: Robot, identity: str, now: float) -> None:
        register_own_messages()
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_nearly_full(path.parent):
            raise SkillWeaveError(f"{path} cannot be recorded. {FULL_DISK}")
        self.path = path
        self._take = Take(path, {"modality": "policy", "policies": identity})
        self._has_room = True
        if robot.has_kinematics:
            description = TYPES.serialize_cdr(TYPES.types[STRING](urdf_of(robot)), STRING)
            self._take.add(Record(names.ROBOT_DESCRIPTION, STRING, now, description))

    @property
    def failure(self) -> str:
        """Why nothing more is being written, or empty."""
        return self._take.failure or ("" if self._has_room else FULL_DISK)

    def add(self, record: Record, paused_s: float) -> None:
        """`paused_s` is how long an operator has had the robot by now."""
        if record.topic == names.TASK_STATUS:  # a few times a second
            self._has_room = self._has_room and not is_nearly_full(self.path)
        if self._has_room and paused_s <= LONGEST_PAUSE_S:
            self._take.add(record)

    def finish(self, notes: dict[str, str]) -> None:
        self._take.finish(notes | ({"interrupted": "yes"} if self.failure else {}))
