"""The node that runs rollouts: it sends the goal, records them, has them judged, and reports."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from rclpy.action import ActionClient
from rclpy.task import Future
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import RunStatus
from skillweave_msgs.srv import JudgeSubtask

from skillweave.evaluation.results import Rollout, verdict
from skillweave.graph.description import READY
from skillweave.graph.preparation import SETTLE_S, Preparation
from skillweave.graph.recording_node import RecordingNode
from skillweave.graph.run_log import RunLog
from skillweave.report.recorded import ACHIEVED, RecordedRollout
from skillweave.report.verdict import rollout_verdict
from skillweave_core.bags import Record
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros import names
from skillweave_core.ros.namespace import relative
from skillweave_core.ros.node import REPLY_S, START_UP_S, run_node
from skillweave_policy.outcomes import Code, Decision, Outcome
from skillweave_policy.skills import load_skills

STATUS_PERIOD_S = 0.2
FAREWELL_S = 0.7  # for the console to hear how the last rollout ended


class RolloutNode(RecordingNode):
    """What a run and a series of trials share: one rollout, with its bag and its report."""

    def __init__(self) -> None:
        super().__init__()
        self._steering = self.setting("steering", bool)
        self._action = ActionClient(self, ExecuteTask, relative(names.EXECUTE_TASK))
        self._judge = self.create_client(JudgeSubtask, names.JUDGE_SUBTASK)
        self.preparation = Preparation(self)
        self._has_twin = self.preparation.has_twin
        self._heard_at = 0.0
        self.status = RunStatus()
        self.is_reporting = False
        self._statuses = self.create_publisher(RunStatus, names.RUN_STATUS, 10)
        self.every(STATUS_PERIOD_S, self._publish_status)

    def await_graph(self) -> None:
        print("Starting the graph...", flush=True)
        self.wait(self._graph_is_ready, "the graph to start", START_UP_S)
        print(READY, flush=True)

    def hear(self, record: Record) -> None:
        super().hear(record)
        if record.topic == names.TASK_STATUS:
            self._heard_at = self.now()
        elif record.topic == names.STEERING_STATE and self.bag is not None:
            self._follow(self.log.decisions[-1])

    def roll_out(self, seed: int, bag: Path, identity: str, policy_set: int = 0) -> Rollout:
        """`identity` names the policies in the bag."""
        print(f"Running {self.task.name} with seed {seed}", flush=True)
        self.begin_bag(bag, identity)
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
        subtasks = [subtask.name for subtask in self.task.subtasks]
        self.wait(lambda: self.log.has_verdicts(subtasks, outcome), "the twin's verdicts")
        rollout = self.log.rollout(subtasks, seed, self._steering, outcome, self._has_twin)
        verdicts = {ACHIEVED: json.dumps(rollout.achieved)} if self._has_twin else {}
        self.end_bag({"outcome": outcome.code.name.lower()} | verdicts)
        return rollout

    def report(self, rollout: Rollout, bag: Path, policies: Path, page: Path) -> Rollout:
        """Return the rollout with its page, and with the stamps of its frames."""

        def write() -> Rollout:
            skills = load_skills(self.robot, self.task.subtasks, policies)
            return RecordedRollout(bag, self.task, self.robot).report(page, rollout, skills)

        status, outcome = self.status, rollout.outcome
        self.is_reporting = True
        status.running, status.verdict = False, rollout_verdict(rollout)
        status.code, status.message = outcome.code.name, outcome.message
        with ThreadPoolExecutor() as thread:  # it takes seconds, and the status must go on
            writing = thread.submit(write)
            self.wait(writing.done, "the report", math.inf)
        reported = writing.result()
        self.is_reporting = False
        status.report = str(page.absolute())
        self._publish_status()
        for name in [name for name in rollout.achieved if name not in rollout.ended]:
            print(f"  {name}: never came to its end")
        print(f"{outcome.message}\nReport: {page}", flush=True)
        return reported

    def _graph_is_ready(self) -> bool:
        can_judge = self._judge.service_is_ready() or not self._has_twin
        return bool(can_judge and self.preparation.is_ready() and self._action.server_is_ready())

    def _publish_status(self) -> None:
        self.status.awaits_start = self.preparation.awaits_start
        self._statuses.publish(self.status)

    def _follow(self, decision: Decision) -> None:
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
        self._policies = Path(self.setting("policies", str))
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
            bag, page = run.folder / f"rollout_{seed}", run.page_for(seed)
            rollout = self.roll_out(seed, bag, self._identity)
            run.keep(replace(rollout, report=page))
            run.keep(self.report(rollout, bag, self._policies, page))
        self.pause(FAREWELL_S)


def main() -> None:
    run_node(RunnerNode)


if __name__ == "__main__":
    main()
