"""The hand-off seam: how should this skill end, so that the next one can begin?"""

import math
from dataclasses import dataclass, field
from typing import Protocol, cast

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.plugins import Plugin
from skillweave_policy.outcomes import Outcome
from skillweave_policy.skills import Skill

SHIPPED = {
    "naive": "skillweave_policy.handoffs.steering:Naive",
    "paper": "skillweave_policy.handoffs.steering:PaperSteering",
    "finish": "skillweave_policy.handoffs.steering:Steering",
}


@dataclass(frozen=True)
class Choice:
    """`chunk` (ticks, joints) is played, unless the skill ends here.

    In the terminal phase, `is_ready` ends it. An `objection` keeps the next skill from beginning
    if it does end here. The scores are for the report: lower is better, and the `threshold` is
    good enough.
    """

    chunk: Floats
    is_ready: bool
    objection: Outcome | None = None
    score: float = math.nan
    threshold: float = math.nan
    candidate_scores: Floats = field(default_factory=lambda: np.full(1, np.nan))


class HandOff(Protocol):
    """It is made as `Class(skill, successor, **settings)`."""

    @property
    def candidates(self) -> int:
        """How many chunks it wants to choose from in the terminal phase."""

    def choose(self, frame: Frame, chunks: Floats, has_finished: bool) -> Choice:
        """It is asked at every plan. `has_finished` is the word of the skill's monitors."""


class Unsteered:
    """For a skill with nothing to steer towards: it ends when it has finished."""

    candidates = 1

    def choose(self, frame: Frame, chunks: Floats, has_finished: bool) -> Choice:
        return Choice(chunks[0], is_ready=has_finished)


def open_hand_off(skill: Skill, successor: Skill | None, steering: bool) -> HandOff:
    """The one that the task file names, or without `steering` the naive one."""
    settings = skill.subtask.steering
    rule = settings.rule if steering and settings.enabled else Plugin(use="naive")
    if successor is None or (rule.use in SHIPPED and not successor.record.start_states):
        return Unsteered()
    return cast(HandOff, rule.make(SHIPPED, skill, successor))
