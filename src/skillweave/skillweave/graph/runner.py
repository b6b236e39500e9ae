"""The node that runs rollouts: it sends the goal, has the twin judge them, and reports."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rclpy.action import ActionClient
from rclpy.task import Future
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import SteeringState
from skillweave_msgs.srv import CommandRobot, JudgeSubtask, ResetTwin

from skillweave.graph.description import RESULTS_FILE
from skillweave.report.page import write_report
from skillweave.report.video import shrunk
from skillweave.results import Rollout, run_summary, verdict
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.nodes.conversions import decision_from
from skillweave_policy.sequencer import Code, Decision, Outcome

START_UP_S, REPLY_S = 180.0, 10.0
SETTLE_S = 0.4  # for pictures from before a reset to pass through the graph, and for the last ones


class RunnerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("runner")
        self._folder = Path(self.setting("folder", str))
        first = self.setting("seed", int)
        self._seeds = range(first, first + self.setting("episodes", int))
        self._steering = self.setting("steering", bool)
        self._action = ActionClient(self, ExecuteTask, names.EXECUTE_TASK)
        self._reset = self.create_client(ResetTwin, names.RESET_TWIN)
        self._judge = self.create_client(JudgeSubtask, names.JUDGE_SUBTASK)
        self._robot = self.create_client(CommandRobot, names.COMMAND_ROBOT)
        self._backend = self.setting("backend", str)
        self._has_twin = self._backend != "real"
        self._awaits_start = self._is_recording = False
        if not self._has_twin:
            self.create_service(CommandRobot, names.START_ROLLOUT, self._start)
        self._frames: list[Frame] = []
        self._decisions: list[Decision] = []
        self._achieved: dict[str, bool] = {}
        self.subscribe_to_frames(FrameAssembler(self.robot, self.task.masked_objects), self._keep)
        self.create_subscription(SteeringState, names.STEERING_STATE, self._follow, 20)

    def work(self) -> None:
        print("Starting the graph...", flush=True)
        self._wait(self._graph_is_ready, START_UP_S, "the graph to start")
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

    def _graph_is_ready(self) -> bool:
        services = [self._reset, self._judge, self._robot] if self._has_twin else []
        return all(s.service_is_ready() for s in services) and self._action.server_is_ready()

    def _prepare(self, seed: int) -> None:
        if not self._has_twin:
            print("Set the scene, enable the robot, then run: skillweave robot start", flush=True)
            self._awaits_start = True
            self._wait(lambda: not self._awaits_start, math.inf, "the start")
            return
        if self._backend == "emulated":
            # The fingers need power to keep their new pose, and the bridge must let go of the old.
            self._command("stop", "reset", "enable", "stop", "reset")
        start = ResetTwin.Request(subtask=self.task.subtasks[0].name, seed=seed)
        self._result(self._reset.call_async(start), REPLY_S, "the twin to reset")
        self._pause()
        self._command("enable")

    def _command(self, *commands: str) -> None:
        for command in commands:
            asked = self._robot.call_async(CommandRobot.Request(command=command))
            if (reply := self._result(asked, REPLY_S, f"the robot's {command}")).code != reply.OK:
                raise SkillWeaveError(reply.message)

    def _start(self, _: Message, response: Message) -> Message:
        if self._awaits_start:
            self._awaits_start, response.message = False, "Starting."
        else:
            response.code, response.message = response.REFUSED, "Wait until the graph asks for it."
        return response

    def _roll_out(self, seed: int) -> Rollout:
        self._prepare(seed)
        print(f"Running {self.task.name} with seed {seed}", flush=True)
        self._frames, self._decisions, self._is_recording = [], [], True
        self._achieved = {}

        request = ExecuteTask.Goal(steering=self._steering, seed=seed)
        goal = self._result(self._action.send_goal_async(request), REPLY_S, "the goal to be taken")
        if not goal.accepted:
            raise SkillWeaveError("The sequencer is running another goal. Cancel that one first.")
        longest = sum(subtask.time_limit_s for subtask in self.task.subtasks) + REPLY_S
        result = self._result(goal.get_result_async(), longest, "the task to end").result
        self._pause()
        self._is_recording = False
        names_ended = {decision.subtask for decision in self._decisions if decision.ended}
        due = len(self.task.subtasks) if result.code == Code.FINISHED else len(names_ended)
        self._wait(lambda: len(self._achieved) >= due, REPLY_S, "the twin's verdicts")
        achieved = {s.name: self._achieved.get(s.name, False) for s in self.task.subtasks}
        stamps = [frame.stamp for frame in self._frames]
        outcome = Outcome(Code(result.code), result.message)
        return Rollout(
            seed, self._steering, achieved, outcome, self._decisions, self._has_twin, stamps
        )

    def _keep(self, frame: Frame) -> None:
        if self._is_recording:
            self._frames.append(shrunk(frame))

    def _follow(self, message: Message) -> None:
        self._decisions.append(decision := decision_from(message))
        if decision.ended and not self._has_twin:
            self._achieved[decision.subtask] = True
            print(f"  {decision.subtask}: {verdict(True, judged=False)}", flush=True)
        elif decision.ended:
            reply = self._judge.call_async(JudgeSubtask.Request(subtask=decision.subtask))
            reply.add_done_callback(partial(self._note_verdict, decision.subtask))

    def _note_verdict(self, subtask: str, reply: Future) -> None:
        self._achieved[subtask] = reply.result().achieved
        print(f"  {subtask}: {verdict(self._achieved[subtask], judged=True)}", flush=True)

    def _result(self, future: Future, timeout_s: float, what: str) -> Message:
        self._wait(future.done, timeout_s, what)
        return future.result()

    def _pause(self) -> None:
        until = time.monotonic() + SETTLE_S
        self._wait(lambda: time.monotonic() > until, REPLY_S, "a pause")

    def _wait(self, is_over: Callable[[], bool], timeout_s: float, what: str) -> None:
        deadline = time.monotonic() + timeout_s
        while not is_over():
            if time.monotonic() > deadline:
                raise SkillWeaveError(
                    f"Waited {timeout_s:g} s for {what}. Check that the computer is not overloaded."
                )
            self.spin_once()


def main() -> None:
    run_node(RunnerNode)


if __name__ == "__main__":
    main()
