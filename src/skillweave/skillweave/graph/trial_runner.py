"""Leads a person through a series of trials. Nothing moves until they say so."""

import json
import math
from enum import StrEnum, auto
from pathlib import Path

import numpy as np
from skillweave_msgs.msg import RunStatus, TrialStatus
from skillweave_msgs.srv import CommandTrial
from std_msgs.msg import UInt32

from skillweave.graph.preparation import SETTLE_S, RefusedError
from skillweave.graph.runner import FAREWELL_S, STATUS_PERIOD_S, RolloutNode
from skillweave.trials.ghost import save_ghost
from skillweave.trials.series import Series, Trial
from skillweave_collect.take import rescue
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node
from skillweave_hw.gate import Command, State
from skillweave_policy.skills import load_skills


class Step(StrEnum):
    """What the person is waited for, if anything."""

    BUSY = auto()
    VERDICT = auto()
    NEXT = auto()  # until then, the last trial's verdicts and note can be changed
    START = auto()
    OVER = auto()


class TrialRunnerNode(RolloutNode):
    def __init__(self) -> None:
        super().__init__()
        self._series = Series(Path(self.setting("series", str)))
        self._episodes = TaskFolder(Path(self.setting("data", str)))
        self._step, self._trial = Step.BUSY, self._series.upcoming()
        self._trial_statuses = self.create_publisher(TrialStatus, names.TRIAL_STATUS, 10)
        self._policy_sets = self.create_publisher(UInt32, names.POLICY_SET, 1)
        self.create_service(CommandTrial, names.COMMAND_TRIAL, self._command)
        self.every(STATUS_PERIOD_S, self._publish_trial)

    def work(self) -> None:
        series = self._series
        self.await_graph()
        if series.trials and not (last := series.trials[-1]).code:
            series.amend(code="INTERRUPTED", message="SkillWeave ended.", is_void=True)
            if (bag := series.folder_of(last) / "rollout").exists():
                rescue(bag)
        while True:
            self._await(Step.NEXT)
            if (trial := series.upcoming()) is None:
                break
            self._trial = trial
            if self._set_up(trial):
                self._await(Step.START)
                self._run(trial)
        self._step = Step.OVER
        print(f"Done. For the table: skillweave trials TASK {series.folder.name}", flush=True)
        self.pause(FAREWELL_S)

    def _set_up(self, trial: Trial) -> bool:
        """False if the robot did not get to its start."""
        first, preparation = self.task.subtasks[0], self.preparation
        if preparation.has_twin:
            preparation.prepare(first.name, self._series.plan.seed + trial.placement)
            return True
        # The same for every contender, or the pose would give it away.
        (skill,) = load_skills(self.robot, [first], self._series.skills / "0")
        starts = skill.record.start_states or [self.robot.home.tolist()]
        episodes = self._episodes.episodes(first.name)
        if episodes and not (ghost := self._series.ghost(trial.placement)).exists():
            shown = episodes[trial.placement % len(episodes)]
            save_ghost(ghost, next(read_frames(shown, self.robot, checked=False)).images)
        try:
            pose = np.clip(starts[trial.placement % len(starts)], *self.robot.ranges)
            preparation.command(Command.MOVE, joints=pose.tolist())
        except RefusedError as refusal:
            print(refusal, flush=True)
            return False
        self.pause(SETTLE_S)
        self.wait(lambda: preparation.status.state != State.MOVING_TO_POSE, "the move", math.inf)
        return bool(preparation.status.state == State.ENABLED)

    def _run(self, trial: Trial) -> None:
        series, seed = self._series, self._series.plan.seed + trial.placement
        is_first = all(counted.placement != trial.placement for counted in series.counted)
        series.add(trial)
        self.status = RunStatus(rollout=trial.number, seed=seed, running=True)
        identity = json.dumps(series.plan.contenders[trial.contender].identity)
        outcome = self.roll_out(
            seed, series.folder_of(trial) / "rollout", identity, trial.contender
        )
        series.amend(code=outcome.code.name, message=outcome.message)
        if is_first and self.log.frames:  # the others get the objects where they really were
            save_ghost(series.ghost(trial.placement), self.log.frames[0].images)
        self._step = Step.NEXT
        self.report(self.log.rollout(outcome), series.folder_of(trial) / "report.html")

    def _await(self, step: Step) -> None:
        self._step = step
        self.wait(lambda: self._step == Step.BUSY, "the person", math.inf)

    @property
    def _asked(self) -> str:
        """The sub-task whose verdict is due."""
        trials = self._series.trials
        is_open = self._step == Step.NEXT and trials
        return (self._series.unjudged(trials[-1]) or "") if is_open else ""

    def _command(self, request: Message, response: Message) -> Message:
        try:
            if request.command == request.PROCEED:
                self._proceed()
            else:
                self._amend(request)
        except SkillWeaveError as error:
            response.code, response.message = response.REFUSED, str(error)
        response.message = response.message or self._prompt()
        return response

    def _proceed(self) -> None:
        if self._step not in (Step.NEXT, Step.START) or self._asked or self.is_reporting:
            raise SkillWeaveError(f"Not yet. {self._prompt()}")
        is_enabled = (state := State(self.preparation.status.state)) == State.ENABLED
        moves = self._step == Step.START or (
            self._series.upcoming() and not self.preparation.has_twin
        )
        if moves and not is_enabled:
            raise SkillWeaveError(f"The robot is {state.label}. Enable it, then proceed.")
        self._step = Step.BUSY

    def _amend(self, request: Message) -> None:
        series = self._series
        if self._step != Step.NEXT or not series.trials:
            raise SkillWeaveError(
                "A trial is judged once it has ended, and until the next is set up."
            )
        if request.command in (request.SUCCEEDED, request.FAILED):
            series.judge(request.command == request.SUCCEEDED)
        elif request.command == request.VOID:
            series.amend(is_void=True)
        elif request.command == request.RETRACT:
            series.amend(verdicts={}, is_void=False)
        elif request.command == request.NOTE:
            series.note(request.note)
        else:
            raise SkillWeaveError(f"There is no command {request.command!r}. See CommandTrial.")

    def _prompt(self) -> str:
        has_twin = self.preparation.has_twin
        if self._asked:
            return f"Did {self._asked} succeed?"
        if self._step == Step.START:
            return (
                "Proceed to start." if has_twin else "Place the objects, stand clear, and proceed."
            )
        if self._step != Step.NEXT:
            return "All trials are done." if self._step == Step.OVER else "Wait."
        if self._series.upcoming() is None:
            return "That was the last trial. Proceed to end."
        if has_twin:
            return "Proceed to set the next scene."
        return "Empty the hand, clear the way, and proceed. The robot then moves to its start."

    def _publish_trial(self) -> None:
        series, trial = self._series, self._trial
        status = TrialStatus(
            done=len(series.counted), planned=series.planned, prompt=self._prompt()
        )
        status.step = Step.VERDICT if self._asked else self._step
        if self._step == Step.NEXT and series.trials:
            last = series.trials[-1]
            given = [
                f"{name} {'succeeded' if ok else 'failed'}" for name, ok in last.verdicts.items()
            ]
            status.judged, status.note = last.number, last.note
            status.verdicts = "void" if last.is_void else ", ".join(given)
        if trial is not None:
            self._policy_sets.publish(UInt32(data=trial.contender))
            if self._step == Step.START:
                status.ghost = str(series.ghost(trial.placement))
        self._trial_statuses.publish(status)


def main() -> None:
    run_node(TrialRunnerNode)


if __name__ == "__main__":
    main()
