"""What the runner keeps of each rollout and of the whole run. It knows no ROS."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from skillweave.evaluation.results import Rollout, run_summary
from skillweave.graph.description import RESULTS_FILE
from skillweave_core.bags import Record
from skillweave_core.episode import deserialise
from skillweave_core.files import staged
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_policy.outcomes import Code, Decision, Outcome


@dataclass
class RolloutLog:
    """One rollout so far, from live records or a bag's.

    `takeovers` are the times at which each began and ended. `status` is the sequencer's latest
    since the rollout began, and `speeds` are the robot's shares of its limits, one after another.
    """

    decisions: list[Decision] = field(default_factory=list)
    achieved: dict[str, bool] = field(default_factory=dict)
    takeovers: list[tuple[float, float]] = field(default_factory=list)
    status: Message = None
    speeds: list[float] = field(default_factory=list)

    @property
    def speed(self) -> float:
        return self.speeds[-1] if self.speeds else 1.0

    @property
    def is_paused(self) -> bool:
        return bool(self.takeovers) and self.takeovers[-1][1] == math.inf

    def paused_s(self, now: float) -> float:
        return now - self.takeovers[-1][0] if self.is_paused else 0.0

    def hear(self, record: Record) -> None:
        if record.topic == names.STEERING_STATE:
            self.decisions.append(Decision.from_message(deserialise(record)))
        elif record.topic == names.ROBOT_STATUS:
            if [speed := deserialise(record).speed_scale or 1.0] != self.speeds[-1:]:
                self.speeds.append(speed)
        elif record.topic == names.TASK_STATUS:
            status = deserialise(record)
            if status.subtask or self.status:  # until then, it tells of the goal before
                self.status = status
            if status.paused and not self.is_paused:
                self.takeovers.append((record.received, math.inf))
            elif self.is_paused and not status.paused:
                self.takeovers[-1] = self.takeovers[-1][0], record.received

    def has_verdicts(self, subtasks: list[str], outcome: Outcome) -> bool:
        """Whether every sub-task that came to its end has been judged."""
        ended = {decision.subtask for decision in self.decisions if decision.ended}
        return len(self.achieved) >= len(subtasks if outcome.code == Code.FINISHED else ended)

    def rollout(
        self, subtasks: list[str], seed: int, steering: bool, outcome: Outcome, judged: bool
    ) -> Rollout:
        achieved = {name: self.achieved.get(name, False) for name in subtasks}
        taken_over = bool(self.takeovers)
        return Rollout(
            seed, steering, achieved, outcome, self.decisions, judged, taken_over=taken_over
        )


class RunLog:
    """The results file always holds the rollouts that have ended, however the run itself ends."""

    def __init__(self, folder: Path, seeds: range, policies: dict[str, object]) -> None:
        self.folder, self.seeds = folder, seeds
        self._about = {"rollouts_planned": len(seeds), "policies": policies}
        self._rollouts: dict[int, Rollout] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._write()

    def page_for(self, seed: int) -> Path:
        return self.folder / ("report.html" if len(self.seeds) == 1 else f"report_{seed}.html")

    def keep(self, rollout: Rollout) -> None:
        """In place of any with its seed."""
        self._rollouts[rollout.seed] = rollout
        self._write()

    def _write(self) -> None:
        nothing: dict[str, object] = {"end_to_end": None, "interval": None, "rollouts": []}
        summary = run_summary([*self._rollouts.values()]) if self._rollouts else nothing
        with staged(self.folder / RESULTS_FILE) as path:
            path.write_text(json.dumps(summary | self._about))
