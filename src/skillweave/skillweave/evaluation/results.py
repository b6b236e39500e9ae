"""What came of rollouts, in the graph or out of it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from skillweave_policy.outcomes import Decision, Outcome
from skillweave_policy.sequencer import MAX_OBSERVATION_AGE_S


@dataclass(frozen=True)
class Rollout:
    """`achieved` is the twin's verdict on each sub-task when it ended; False if it never did.

    A real robot is not `judged`: there, it says only that the policy came to its own end. `goal` is
    whether the task's last goal held at the end, where an environment has said so.
    """

    seed: int
    steering: bool
    achieved: dict[str, bool]
    outcome: Outcome
    decisions: list[Decision]
    judged: bool = True
    frame_stamps: list[float] = field(default_factory=list)
    report: Path | None = None
    taken_over: bool = False
    goal: bool | None = None

    @property
    def succeeded(self) -> bool:
        """Every sub-task was achieved, in turn and unaided."""
        return all(self.achieved.values()) and not self.taken_over

    @property
    def ended(self) -> list[str]:
        """The sub-tasks that came to their own end, achieved or not."""
        return [decision.subtask for decision in self.decisions if decision.ended]

    @property
    def frame_rate_hz(self) -> float:
        """Whole frames, masks included, that arrived per second."""
        gaps = np.diff(self.frame_stamps)
        gaps = gaps[gaps < MAX_OBSERVATION_AGE_S] if self.taken_over else gaps  # less the pauses
        return float(1 / gaps.mean()) if len(gaps) else 0.0


def verdict(achieved: bool, judged: bool) -> str:
    if judged:
        return "succeeded" if achieved else "failed"
    return "ended" if achieved else "did not end"


def interval(successes: Sequence[bool]) -> list[float]:
    """The 95 % Wilson interval of a success rate."""
    count, rate = len(successes), sum(successes) / len(successes)
    pull = NormalDist().inv_cdf(0.975) ** 2 / count
    margin = math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return [round(abs(rate + pull / 2 + side * margin) / (1 + pull), 3) for side in (-1, 1)]


def commonest_first(causes: Iterable[str]) -> dict[str, int]:
    return dict(Counter(causes).most_common())


def latency_ms(decisions: Sequence[Decision]) -> dict[str, float]:
    """From an observation's stamp until the targets of its plan have been sent."""
    values = [1000 * decision.latency_s for decision in decisions] or [0.0]
    points = np.percentile(values, [50, 99, 100]).round(1).tolist()
    return dict(zip(("median", "p99", "max"), points, strict=True))


def run_summary(rollouts: Sequence[Rollout]) -> dict[str, Any]:
    """The JSON of `skillweave run`."""
    successes = [rollout.succeeded for rollout in rollouts]
    judged = rollouts[0].judged
    decisions = [decision for rollout in rollouts for decision in rollout.decisions]
    return {
        "end_to_end": sum(successes) / len(successes) if judged else None,
        "interval": interval(successes) if judged else None,
        "frame_rate_hz": round(float(np.mean([r.frame_rate_hz for r in rollouts])), 2),
        "latency_ms": latency_ms(decisions),
        "steered_latency_ms": latency_ms([d for d in decisions if len(d.candidate_scores) > 1]),
        "rollouts": [
            {
                "seed": rollout.seed,
                "achieved": rollout.achieved if judged else None,
                "taken_over": rollout.taken_over,
                "code": rollout.outcome.code.name,
                "message": rollout.outcome.message,
                "report": str(rollout.report),
            }
            for rollout in rollouts
        ],
    }
