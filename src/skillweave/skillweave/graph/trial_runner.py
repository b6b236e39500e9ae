"""Leads a person through a series of trials. Nothing moves until they say so."""

import json
import math
from pathlib import Path

import numpy as np
from skillweave_msgs.msg import RunStatus, TrialStatus
from skillweave_msgs.srv import CommandTrial
from std_msgs.msg import UInt32

from skillweave.graph.preparation import SETTLE_S, RefusedError
from skillweave.graph.runner import FAREWELL_S, STATUS_PERIOD_S, RolloutNode
from skillweave.report.recorded import frames_of
from skillweave.trials.dialogue import Dialogue, Step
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


class TrialRunnerNode(RolloutNode):
    def __init__(self) -> None:
        super().__init__()
        self._series = Series(Path(self.setting("series", str)))
        self._episodes = TaskFolder(Path(self.setting("data", str)))
        self._dialogue = Dialogue(self._series, self.preparation.has_twin)
        self._trial = self._series.upcoming()
        self._trial_statuses = self.create_publisher(TrialStatus, names.TRIAL_STATUS, 10)
        self._policy_sets = self.create_publisher(UInt32, names.POLICY_SET, 1)
        self.create_service(CommandTrial, names.COMMAND_TRIAL, self._command)
        self.every(STATUS_PERIOD_S, self._publish_trial)

    def work(self) -> None:
        series = self._series
        self.await_graph()
        if series.trials and not (last := series.trials[-1]).code:
            series.amend(code="INTERRUPTED", message="SkillWeave ended.", is_void=True)
            if (bag := series.bag_of(last)).exists():
                rescue(bag)
        while True:
            self._await(Step.NEXT)
            if (trial := series.upcoming()) is None:
                break
            self._trial = trial
            if self._set_up(trial):
                self._await(Step.START)
                self._run(trial)
        self._dialogue.step = Step.OVER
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
        bag, page = series.bag_of(trial), series.folder_of(trial) / "report.html"
        rollout = self.roll_out(seed, bag, identity, trial.contender)
        series.amend(code=rollout.outcome.code.name, message=rollout.outcome.message)
        self._dialogue.step = Step.NEXT
        self.report(rollout, bag, series.skills / str(trial.contender), page)
        # The others get the objects where they really were.
        if is_first and (start := next(frames_of(bag, self.task, self.robot), None)):
            save_ghost(series.ghost(trial.placement), start.images)

    def _await(self, step: Step) -> None:
        self._dialogue.step = step
        self.wait(lambda: self._dialogue.step == Step.BUSY, "the person", math.inf)

    def _command(self, request: Message, response: Message) -> Message:
        dialogue = self._dialogue
        try:
            if request.command == request.PROCEED:
                dialogue.proceed(State(self.preparation.status.state), self.is_reporting)
            else:
                dialogue.amend(request.command, request.note)
        except SkillWeaveError as error:
            response.code, response.message = response.REFUSED, str(error)
        response.message = response.message or dialogue.prompt
        return response

    def _publish_trial(self) -> None:
        series, trial, dialogue = self._series, self._trial, self._dialogue
        status = TrialStatus(done=len(series.counted), planned=series.planned)
        status.step, status.prompt = (
            Step.VERDICT if dialogue.asked else dialogue.step,
            dialogue.prompt,
        )
        if dialogue.can_amend:
            last = series.trials[-1]
            given = [
                f"{name} {'succeeded' if ok else 'failed'}" for name, ok in last.verdicts.items()
            ]
            status.judged, status.note = last.number, last.note
            status.verdicts = "void" if last.is_void else ", ".join(given)
        if trial is not None:
            self._policy_sets.publish(UInt32(data=trial.contender))
            if dialogue.step == Step.START:
                status.ghost = str(series.ghost(trial.placement))
        self._trial_statuses.publish(status)


def main() -> None:
    run_node(TrialRunnerNode)


if __name__ == "__main__":
    main()
