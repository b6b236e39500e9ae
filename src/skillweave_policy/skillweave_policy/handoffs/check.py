"""Before any training: does each sub-task end where the next one was shown to begin?"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.episode import CORRECTION
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask
from skillweave_core.task_data import TaskData
from skillweave_policy.start_states import StartStates

GOOD_SHARE = 0.7  # of the endings within the threshold, which 0.9 of the starts themselves are


@dataclass(frozen=True)
class Gap:
    """`offsets`, (endings, joints) in radians, lead from the nearest starts to each ending."""

    before: str
    after: str
    episodes: list[str]
    starts: StartStates
    scores: Floats
    offsets: Floats

    @classmethod
    def between(
        cls, robot: Robot, first: Subtask, second: Subtask, reports: dict[str, list[dict[str, Any]]]
    ) -> "Gap":
        beginnings = np.array([report["start"] for report in reports[second.name]])
        endings = np.array([report["end"] for report in reports[first.name]])
        starts = StartStates(robot, beginnings, first.steering)
        return cls(
            before=first.name,
            after=second.name,
            episodes=[report["path"] for report in reports[first.name]],
            starts=starts,
            scores=starts.score(endings),
            offsets=endings - starts.nearest(endings),
        )

    def summary(self, robot: Robot) -> dict[str, Any]:
        is_outside = self.scores > self.starts.threshold
        share, blamed = 1 - float(is_outside.mean()), {}
        if is_outside.any():
            offsets = self.offsets[is_outside]
            worst = self.starts.most_unlike(offsets)
            blamed = {robot.joint_names[j]: np.percentile(offsets[:, j], [10, 90]) for j in worst}
        farthest = self.episodes[self.scores.argmax()]
        advice = f"{self.before} to {self.after}: {share:.0%} of the endings are among the starts."
        if share < GOOD_SHARE:
            ways = ", ".join(f"{name} by {a:+.2f} to {b:+.2f}" for name, (a, b) in blamed.items())
            advice += (
                f" The rest differ most in {ways} rad. Demonstrate {self.after} from such poses "
                f"too, as at the end of {farthest}, or end {self.before} nearer to its starts."
            )
        return {
            "from": self.before,
            "to": self.after,
            "share_within": share,
            "median_score": float(np.median(self.scores)),
            "threshold": self.starts.threshold,
            "joints": {name: bounds.round(3).tolist() for name, bounds in blamed.items()},
            "farthest": farthest,
            "advice": advice,
        }


def check_handoffs(
    data: TaskData, episodes: list[dict[str, Any]], plot: Path | None
) -> list[dict[str, Any]]:
    """`episodes` are the reports of `inspect`. A hand-off needs two of them on either side."""
    reports = defaultdict(list)
    # In a folder of several tasks, others may have sub-tasks of the same name.
    own = [report for report in episodes if data.task.name in Path(report["path"]).parts[-4:-3]]
    for report in own or episodes:
        if report["usable"] and not report["cut_off"] and CORRECTION not in report["notes"]:
            reports[Path(report["path"]).parent.name].append(report)
    handoffs = [
        Gap.between(data.robot, first, second, reports)
        for first, second in pairwise(data.task.subtasks)
        if min(len(reports[first.name]), len(reports[second.name])) >= 2
    ]
    if plot is not None:
        if not handoffs:
            raise SkillWeaveError(
                "There is no hand-off to draw. Give a task's folder with episodes of two sub-tasks "
                "in a row, and its --task."
            )
        _draw(handoffs, data.robot, plot)
    return [handoff.summary(data.robot) for handoff in handoffs]


def _draw(handoffs: list[Gap], robot: Robot, path: Path) -> None:
    require_extras("A plot", "train")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.4 * len(handoffs)), layout="constrained")
    rows = figure.subplots(len(handoffs), 2, squeeze=False, width_ratios=[1, 2])
    for handoff, (scores, joints) in zip(handoffs, rows, strict=True):
        names = [f"starts of {handoff.after}", f"endings of {handoff.before}"]
        scores.hist([handoff.starts.own_scores, handoff.scores], bins=20, label=names)
        scores.axvline(handoff.starts.threshold, color="black", linestyle="--", label="threshold")
        scores.set(title=f"{handoff.before} to {handoff.after}", xlabel="score", ylabel="episodes")
        scores.legend()
        joints.boxplot(handoff.offsets, tick_labels=robot.joint_names, showfliers=False)
        joints.axhline(0, color="grey", linewidth=0.8)
        joints.set(ylabel="ending less nearest starts (rad)")
        joints.tick_params("x", rotation=90)
    try:
        figure.savefig(path)
    except ValueError as error:
        raise SkillWeaveError(f"Cannot draw {path}. End its name in .png or .svg.") from error
