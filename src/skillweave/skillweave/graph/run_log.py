"""What the runner keeps of each rollout and of the whole run. It knows no ROS."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillweave.evaluation.results import Rollout, run_summary
from skillweave.graph.description import RESULTS_FILE
from skillweave_core.files import staged
from skillweave_core.frames import Frame
from skillweave_core.task import Task
from skillweave_policy.outcomes import Code, Decision, Outcome


@dataclass
class RolloutLog:
    """One rollout so far. `takeovers` are the times at which each began and ended."""

    task: Task
    seed: int
    steering: bool
    judged: bool
    frames: list[Frame] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    achieved: dict[str, bool] = field(default_factory=dict)
    takeovers: list[tuple[float, float]] = field(default_factory=list)

    @property
    def is_paused(self) -> bool:
        return bool(self.takeovers) and self.takeovers[-1][1] == math.inf

    def note_pause(self, is_paused: bool, now: float) -> None:
        if is_paused and not self.is_paused:
            self.takeovers.append((now, math.inf))
        elif self.is_paused and not is_paused:
            self.takeovers[-1] = self.takeovers[-1][0], now

    def has_verdicts(self, outcome: Outcome) -> bool:
        """Whether every sub-task that came to its end has been judged."""
        ended = {decision.subtask for decision in self.decisions if decision.ended}
        due = self.task.subtasks if outcome.code == Code.FINISHED else ended
        return len(self.achieved) >= len(due)

    def rollout(self, outcome: Outcome) -> Rollout:
        return Rollout(
            seed=self.seed,
            steering=self.steering,
            achieved={s.name: self.achieved.get(s.name, False) for s in self.task.subtasks},
            outcome=outcome,
            decisions=self.decisions,
            judged=self.judged,
            frame_stamps=[frame.stamp for frame in self.frames],
            taken_over=bool(self.takeovers),
        )


class RunLog:
    """The results file always holds the rollouts that have ended, however the run itself ends."""

    def __init__(self, folder: Path, seeds: range, policies: dict[str, object]) -> None:
        self.folder, self.seeds = folder, seeds
        self._about = {"rollouts_planned": len(seeds), "policies": policies}
        self._rollouts: list[Rollout] = []
        folder.mkdir(parents=True, exist_ok=True)
        self._write()

    def add(self, rollout: Rollout) -> Path:
        """Return where its report belongs."""
        name = "report.html" if len(self.seeds) == 1 else f"report_{rollout.seed}.html"
        self._rollouts.append(replace(rollout, report=self.folder / name))
        self._write()
        return self.folder / name

    def _write(self) -> None:
        nothing: dict[str, object] = {"end_to_end": None, "interval": None, "rollouts": []}
        summary = run_summary(self._rollouts) if self._rollouts else nothing
        with staged(self.folder / RESULTS_FILE) as path:
            path.write_text(json.dumps(summary | self._about))
