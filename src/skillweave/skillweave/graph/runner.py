"""The node that runs rollouts: it sends the goal, records them, has them judged, and reports."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rclpy.action import ActionClient
from rclpy.task import Future
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import RunStatus, SteeringState, TaskStatus
from skillweave_msgs.srv import JudgeSubtask

from skillweave.evaluation.results import Rollout, verdict
from skillweave.graph.description import READY
from skillweave.graph.preparation import SETTLE_S, Preparation
from skillweave.graph.run_log import RolloutLog, RunLog
from skillweave.report.page import write_report
from skillweave.report.verdict import rollout_verdict
from skillweave.report.video import shrunk
from skillweave_collect.take import Take
from skillweave_core.bags import Record
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import FrameAssembler
from skillweave_core.messages import Message, recorded_topics
from skillweave_core.ros import names
from skillweave_core.ros.node import REPLY_S, START_UP_S, TaskNode, run_node
from skillweave_policy.nodes.conversions import decision_from
from skillweave_policy.outcomes import Code, Outcome

QUEUE_DEPTH = 30
STATUS_PERIOD_S = 0.2
FAREWELL_S = 0.7  # for the console to hear how the last rollout ended


class RolloutNode(TaskNode):
    """What a run and a series of trials share: one rollout, with its bag and its report."""

    def __init__(self) -> None:
        super().__init__("runner")
        self._steering = self.setting("steering", bool)
        self._action = ActionClient(self, ExecuteTask, names.EXECUTE_TASK)
        self._judge = self.create_client(JudgeSubtask, names.JUDGE_SUBTASK)
        self.preparation = Preparation(self)
        self._has_twin = self.preparation.has_twin
        self._take: Take | None = None
        self.log = RolloutLog(self.task, 0, self._steering, self._has_twin)
        self._assembler = FrameAssembler(self.robot, self.task.masked_objects)
        topics = recorded_topics(self.robot) | self._assembler.topic_types
        self.subscribe_to_records(topics, self._keep, QUEUE_DEPTH)
        self._heard_at = 0.0
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._heed, 1)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow, 20)
        self.status = RunStatus()
        self.is_reporting = False
        self._statuses = self.create_publisher(RunStatus, names.RUN_STATUS, 10)
        self.every(STATUS_PERIOD_S, self._publish_status)

    def await_graph(self) -> None:
        print("Starting the graph...", flush=True)
        self.wait(self._graph_is_ready, "the graph to start", START_UP_S)
        print(READY, flush=True)

    def close(self) -> None:
        self._end_take({"interrupted": "yes"})

    def _graph_is_ready(self) -> bool:
        can_judge = self._judge.service_is_ready() or not self._has_twin
        return bool(can_judge and self.preparation.is_ready() and self._action.server_is_ready())

    def roll_out(self, seed: int, bag: Path, identity: str, policy_set: int = 0) -> Outcome:
        """`identity` names the policies in the bag."""
        print(f"Running {self.task.name} with seed {seed}", flush=True)
        self.log = RolloutLog(self.task, seed, self._steering, self._has_twin)
        self._assembler = FrameAssembler(self.robot, self.task.masked_objects)
        self._take = Take(bag, {"modality": "policy", "policies": identity})

        request = ExecuteTask.Goal(steering=self._steering, seed=seed, policy_set=policy_set)
        goal = self.result(self._action.send_goal_async(request), "the goal to be taken")
        if not goal.accepted:
            raise SkillWeaveError("The sequencer is running another goal. Cancel that one first.")
        # A takeover may last any time, so only the sequencer's silence ends the wait.
        ending, self._heard_at = goal.get_result_async(), self.now()
        self.wait(lambda: ending.done() or self.now() > self._heard_at + REPLY_S, "it", math.inf)
        result = self.result(ending, "the sequencer").result
        outcome = Outcome(Code(result.code), result.message)
        self.pause(SETTLE_S)
        self.log.note_pause(False, self.now())
        self._end_take({"outcome": outcome.code.name.lower()})
        self.wait(lambda: self.log.has_verdicts(outcome), "the twin's verdicts")
        return outcome

    def report(self, rollout: Rollout, path: Path) -> None:
        log, status, outcome = self.log, self.status, rollout.outcome
        self.is_reporting = True
        status.running, status.verdict = False, rollout_verdict(rollout)
        status.code, status.message = outcome.code.name, outcome.message
        with ThreadPoolExecutor() as thread:  # it takes seconds, and the status must go on
            writing = thread.submit(
                write_report, path, self.task, self.robot, rollout, log.frames, log.takeovers
            )
            self.wait(writing.done, "the report", math.inf)
        writing.result()
        self.is_reporting = False
        status.report = str(path.absolute())
        self._publish_status()
        for name in [name for name in rollout.achieved if name not in rollout.ended]:
            print(f"  {name}: never came to its end")
        print(f"{outcome.message}\nReport: {path}", flush=True)

    def _publish_status(self) -> None:
        self.status.awaits_start = self.preparation.awaits_start
        self._statuses.publish(self.status)

    def _end_take(self, notes: dict[str, str]) -> None:
        take, self._take = self._take, None
        if take is not None:
            take.finish(notes)
            if take.failure:
                self.get_logger().error(f"{take.path} is cut off. {take.failure}")

    def _keep(self, record: Record) -> None:
        if self._take is not None:
            self._take.add(record)
            # The report leaves a takeover out, or its pictures could fill the memory.
            if record.topic in self._assembler.topic_types and not self.log.is_paused:
                frames = self._assembler.add(record.topic, deserialise(record))
                self.log.frames += map(shrunk, frames)

    def _heed(self, status: Message) -> None:
        self._heard_at = self.now()
        if self._take is not None:
            self.log.note_pause(status.paused, self._heard_at)

    def _follow(self, message: Message) -> None:
        if not self.status.running:
            return
        self.log.decisions.append(decision := decision_from(message))
        if decision.retry:
            print(f"  {decision.trouble} Going back to try again.", flush=True)
        if decision.ended and not self._has_twin:
            self._note_verdict(decision.subtask, True)
        elif decision.ended:
            reply = self._judge.call_async(JudgeSubtask.Request(subtask=decision.subtask))
            reply.add_done_callback(partial(self._hear_judge, decision.subtask))

    def _hear_judge(self, subtask: str, reply: Future) -> None:
        self._note_verdict(subtask, reply.result().achieved)

    def _note_verdict(self, subtask: str, achieved: bool) -> None:
        self.log.achieved[subtask] = achieved
        print(f"  {subtask}: {verdict(achieved, self._has_twin)}", flush=True)


class RunnerNode(RolloutNode):
    def __init__(self) -> None:
        super().__init__()
        first = self.setting("seed", int)
        seeds = range(first, first + self.setting("episodes", int))
        self._identity = self.setting("identity", str)
        self._run = RunLog(Path(self.setting("folder", str)), seeds, json.loads(self._identity))
        self.status = RunStatus(rollout=1, rollouts=len(seeds), seed=first)

    def work(self) -> None:
        self.await_graph()
        run = self._run
        for number, seed in enumerate(run.seeds, start=1):
            self.preparation.prepare(self.task.subtasks[0].name, seed)
            self.status = RunStatus(
                rollout=number, rollouts=len(run.seeds), seed=seed, running=True
            )
            outcome = self.roll_out(seed, run.folder / f"rollout_{seed}", self._identity)
            rollout = self.log.rollout(outcome)
            self.report(rollout, run.add(rollout))
        self.pause(FAREWELL_S)


def main() -> None:
    run_node(RunnerNode)


if __name__ == "__main__":
    main()
