"""The node that runs rollouts: it sends the goal, records them, has them judged, and reports."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from rclpy.action import ActionClient
from rclpy.task import Future
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import SteeringState, TaskStatus
from skillweave_msgs.srv import JudgeSubtask

from skillweave.evaluation.results import Rollout, run_summary, verdict
from skillweave.graph.description import READY, RESULTS_FILE
from skillweave.graph.preparation import SETTLE_S, Preparation
from skillweave.report.page import write_report
from skillweave.report.video import shrunk
from skillweave_collect.take import Take
from skillweave_core.bags import Record
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import Message, recorded_topics
from skillweave_core.ros import names
from skillweave_core.ros.node import REPLY_S, START_UP_S, TaskNode, run_node
from skillweave_policy.nodes.conversions import decision_from
from skillweave_policy.outcomes import Code, Decision, Outcome

QUEUE_DEPTH = 30


class RunnerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("runner")
        self._folder = Path(self.setting("folder", str))
        first = self.setting("seed", int)
        self._seeds = range(first, first + self.setting("episodes", int))
        self._steering = self.setting("steering", bool)
        self._action = ActionClient(self, ExecuteTask, names.EXECUTE_TASK)
        self._judge = self.create_client(JudgeSubtask, names.JUDGE_SUBTASK)
        self._preparation = Preparation(self)
        self._has_twin = self._preparation.has_twin
        self._take: Take | None = None
        self._frames: list[Frame] = []
        self._decisions: list[Decision] = []
        self._achieved: dict[str, bool] = {}
        self._assembler = FrameAssembler(self.robot, self.task.masked_objects)
        topics = recorded_topics(self.robot) | self._assembler.topic_types
        self.subscribe_to_records(topics, self._keep, QUEUE_DEPTH)
        self._status, self._heard_at = TaskStatus(), 0.0
        self._taken_over = False
        self.create_subscription(TaskStatus, names.TASK_STATUS, self._heed, 1)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow, 20)

    def work(self) -> None:
        print("Starting the graph...", flush=True)
        self.wait(self._graph_is_ready, "the graph to start", START_UP_S)
        print(READY, flush=True)
        rollouts = []
        for seed in self._seeds:
            rollout = self._roll_out(seed)
            name = "report.html" if len(self._seeds) == 1 else f"report_{seed}.html"
            write_report(self._folder / name, self.task, self.robot, rollout, self._frames)
            rollouts.append(replace(rollout, report=self._folder / name))
            for name_left in [name for name in rollout.achieved if name not in rollout.ended]:
                print(f"  {name_left}: never came to its end")
            print(f"{rollout.outcome.message}\nReport: {self._folder / name}", flush=True)
        (self._folder / RESULTS_FILE).write_text(json.dumps(run_summary(rollouts)))

    def close(self) -> None:
        self._end_take({"interrupted": "yes"})

    def _graph_is_ready(self) -> bool:
        can_judge = self._judge.service_is_ready() or not self._has_twin
        return bool(can_judge and self._preparation.is_ready() and self._action.server_is_ready())

    def _roll_out(self, seed: int) -> Rollout:
        self._preparation.prepare(self.task.subtasks[0].name, seed)
        print(f"Running {self.task.name} with seed {seed}", flush=True)
        self._frames, self._decisions, self._achieved = [], [], {}
        self._taken_over = False
        self._assembler = FrameAssembler(self.robot, self.task.masked_objects)
        self._take = Take(self._folder / f"rollout_{seed}", {"modality": "policy"})

        request = ExecuteTask.Goal(steering=self._steering, seed=seed)
        goal = self.result(self._action.send_goal_async(request), "the goal to be taken")
        if not goal.accepted:
            raise SkillWeaveError("The sequencer is running another goal. Cancel that one first.")
        # A takeover may last any time, so only the sequencer's silence ends the wait.
        ending, self._heard_at = goal.get_result_async(), self.now()
        self.wait(lambda: ending.done() or self.now() > self._heard_at + REPLY_S, "it", math.inf)
        result = self.result(ending, "the sequencer").result
        self.pause(SETTLE_S)
        self._end_take({"outcome": Code(result.code).name.lower()})
        names_ended = {decision.subtask for decision in self._decisions if decision.ended}
        due = len(self.task.subtasks) if result.code == Code.FINISHED else len(names_ended)
        self.wait(lambda: len(self._achieved) >= due, "the twin's verdicts")
        achieved = {s.name: self._achieved.get(s.name, False) for s in self.task.subtasks}
        stamps = [frame.stamp for frame in self._frames]
        outcome = Outcome(Code(result.code), result.message)
        return Rollout(
            seed,
            self._steering,
            achieved,
            outcome,
            self._decisions,
            self._has_twin,
            stamps,
            taken_over=self._taken_over,
        )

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
            if record.topic in self._assembler.topic_types and not self._status.paused:
                self._frames += map(shrunk, self._assembler.add(record.topic, deserialise(record)))

    def _heed(self, status: Message) -> None:
        self._status, self._heard_at = status, self.now()
        self._taken_over |= status.paused

    def _follow(self, message: Message) -> None:
        self._decisions.append(decision := decision_from(message))
        if decision.retry:
            print(f"  {decision.trouble} Going back to try again.", flush=True)
        if decision.ended and not self._has_twin:
            self._achieved[decision.subtask] = True
            print(f"  {decision.subtask}: {verdict(True, judged=False)}", flush=True)
        elif decision.ended:
            reply = self._judge.call_async(JudgeSubtask.Request(subtask=decision.subtask))
            reply.add_done_callback(partial(self._note_verdict, decision.subtask))

    def _note_verdict(self, subtask: str, reply: Future) -> None:
        self._achieved[subtask] = reply.result().achieved
        print(f"  {subtask}: {verdict(self._achieved[subtask], judged=True)}", flush=True)


def main() -> None:
    run_node(RunnerNode)


if __name__ == "__main__":
    main()
