"""Serves the ExecuteTask action: frames in, plans from the policy servers, joint targets out."""

from dataclasses import dataclass, field, replace
from functools import partial

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import RobotStatus, SteeringState, TaskStatus
from skillweave_msgs.srv import PlanChunks, TakeOver
from trajectory_msgs.msg import JointTrajectory

from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.conversions import targets_message
from skillweave_core.ros.namespace import relative
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.chain import Repertoire
from skillweave_policy.nodes.conversions import decision_message, plan_from, request_message
from skillweave_policy.nodes.policy_sets import chosen, policy_folders
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.sequencer import Sequencer
from skillweave_policy.skills import load_skills

HEARTBEAT_S = 0.04  # how often targets are repeated, to feed the robot's watchdog
STATUS_PERIOD_S, PATIENCE_S = 0.2, 15.0


@dataclass
class Execution:
    sequencer: Sequencer
    goal: ServerGoalHandle
    ended: Future = field(default_factory=Future)


class SequencerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("sequencer")
        self._repertoires = [
            Repertoire(load_skills(self.robot, self.task.subtasks, folder))
            for folder in policy_folders(self)
        ]
        self._speed: float | None = None
        self._planners = {
            subtask.name: self.create_client(PlanChunks, names.plan_service(subtask.name))
            for subtask in self.task.subtasks
        }
        self._targets = self.create_publisher(JointTrajectory, self.robot.topics.joint_targets, 1)
        self._states = self.create_publisher(SteeringState, names.STEERING_STATE, 20)
        self._assembler = FrameAssembler(self.robot, self.task.masked_objects)
        self._server: ActionServer | None = None
        self._is_busy = False
        self._latest = TaskStatus()
        self._execution: Execution | None = None
        self.subscribe_to_frames(self._assembler, self._observe)
        self.create_subscription(RobotStatus, names.ROBOT_STATUS, self._heed, 10)
        self.every(HEARTBEAT_S, self._beat)
        self._status = self.create_publisher(TaskStatus, names.TASK_STATUS, 10)
        self.every(STATUS_PERIOD_S, self._publish_status)
        self.create_service(TakeOver, names.TAKE_OVER, self._take_over)
        self.every(PATIENCE_S, self._name_what_is_missing)

    def close(self) -> None:
        if self._execution is not None:
            self._execution.sequencer.stop(Code.CANCELLED, "The sequencer was shut down.")
            self._send_targets(self._execution)

    def after_clock_jump(self, cause: str) -> None:
        self._assembler.restart()
        if self._execution is not None:
            self._execution.sequencer.stop(Code.STALE_OBSERVATION, cause)

    def _observe(self, frame: Frame) -> None:
        if self._server is None and not self._awaited():
            # Offered only now, so that waiting for the action is waiting for the whole graph.
            self._server = ActionServer(
                self,
                ExecuteTask,
                relative(names.EXECUTE_TASK),
                self._execute,
                goal_callback=self._admit,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )
        if (execution := self._execution) and (request := execution.sequencer.observe(frame)):
            message = request_message(request, execution.sequencer.skill)
            message.policy_set = execution.goal.request.policy_set
            reply = self._planners[request.subtask].call_async(message)
            reply.add_done_callback(partial(self._accept, execution))

    def _awaited(self) -> list[str]:
        absent = [p.srv_name for p in self._planners.values() if not p.service_is_ready()]
        return absent if self._speed else [*absent, names.ROBOT_STATUS]

    def _name_what_is_missing(self) -> None:
        if self._server is None:
            awaited = ", ".join(self._awaited()) or self._assembler.slowest_stream
            self.get_logger().warning(f"Still waiting for {awaited}. Check that it is running.")

    def _heed(self, status: Message) -> None:
        self._speed = status.speed_scale or 1.0
        if self._execution is None:
            return
        self._execution.sequencer.speed = self._speed
        if status.state != status.ENABLED:
            reason = status.cause or "Run `skillweave robot enable`, and let any move finish."
            message = f"The robot is not following targets. {reason}"
            self._execution.sequencer.stop(Code.ROBOT_NOT_ENABLED, message)

    def _take_over(self, request: Message, response: Message) -> Message:
        if (execution := self._execution) is None:
            response.code, response.message = response.REFUSED, "No task is running."
        elif request.pause:
            was_driving = execution.sequencer.is_driving(self.now())
            execution.sequencer.pause()
            self._send_targets(execution, is_farewell=was_driving)
            response.message = "The task is paused."
        else:
            execution.sequencer.resume(self.now())
            response.message = "The task carries on."
        self._publish_status()
        return response

    def _publish_status(self) -> None:
        status, running = self._latest, self._execution and self._execution.sequencer
        status.subtask, status.paused = (
            (running.skill.name, running.is_paused) if running else ("", False)
        )
        self._status.publish(status)

    def _admit(self, _: Message) -> GoalResponse:
        if self._is_busy:
            self.get_logger().warning("Goal rejected: a task is running. Cancel it first.")
            return GoalResponse.REJECT
        self._is_busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Message:
        request, goals = goal.request, self._latest.goals + 1
        self._latest = TaskStatus(goals=goals, seed=request.seed, steering=request.steering)
        try:
            self._execution = Execution(self._sequencer_for(request), goal)
            self._publish_status()
            outcome = await self._execution.ended
        except SkillWeaveError as error:
            outcome = Outcome(Code.BAD_GOAL, str(error))
        self._latest.code, self._latest.message = outcome.code.name, outcome.message
        self._publish_status()
        self._is_busy = False
        {Code.FINISHED: goal.succeed, Code.CANCELLED: goal.canceled}.get(outcome.code, goal.abort)()
        return ExecuteTask.Result(code=int(outcome.code), message=outcome.message)

    def _sequencer_for(self, request: Message) -> Sequencer:
        subtasks = [self.task.subtask(name) for name in request.subtasks] or self.task.subtasks
        order = [subtask.name for subtask in subtasks]
        repertoire = chosen(self._repertoires, request.policy_set)
        chain = repertoire.chain(order, request.steering, request.successor)
        return Sequencer(chain, self.now(), request.seed, self._speed or 1.0)

    def _accept(self, execution: Execution, reply: Future) -> None:
        if execution is not self._execution:
            return
        try:
            decision = execution.sequencer.accept(plan_from(reply.result(), self.robot), self.now())
        except SkillWeaveError as error:
            execution.sequencer.stop(Code.POLICY_FAILED, str(error))
            return
        if decision is None:
            return
        self._send_targets(execution)
        state = decision_message(replace(decision, latency_s=self.now() - decision.stamp))
        self._states.publish(state)
        if decision.ended:  # so that the next skill gets its own masks
            self._publish_status()
        execution.goal.publish_feedback(ExecuteTask.Feedback(state=state))

    def _beat(self) -> None:
        if (execution := self._execution) is None:
            return
        sequencer = execution.sequencer
        if execution.goal.is_cancel_requested:
            sequencer.stop(Code.CANCELLED, "Cancelled. The robot holds its position.")
        sequencer.check_liveness(self.now(), self._assembler.slowest_stream)
        self._send_targets(execution)
        if sequencer.outcome is not None:
            self._execution = None
            execution.ended.set_result(sequencer.outcome)

    def _send_targets(self, execution: Execution, is_farewell: bool = False) -> None:
        now = self.now()
        if not (is_farewell or execution.sequencer.is_driving(now)):
            return
        targets = execution.sequencer.targets(now)
        self._targets.publish(targets_message(targets, self.robot.joint_names, now, "sequencer"))


def main() -> None:
    run_node(SequencerNode)


if __name__ == "__main__":
    main()
