"""The policy seam: given an observation and the committed targets, which chunks could follow?"""

import math
from dataclasses import dataclass, field
from typing import Protocol, cast

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.plugins import Plugin
from skillweave_policy.skills import Skill

SHIPPED = {
    "diffusion": "skillweave_policy.policies.diffusion:DiffusionPolicy",
    "openpi": "skillweave_policy.policies.openpi:OpenpiPolicy",
}
MOVE = Plugin(use="skillweave_policy.policies.move:Move")


@dataclass(frozen=True)
class PlanRequest:
    """`committed`, (committed ticks, joints), plays from the tick after `stamp` whatever the plan.

    `images` are RGB by camera, and `masks` from 0 to 255 by object and then camera. `joints` are
    measured. `candidates` is how many chunks the hand-off would like to choose from.
    `first_masks` are those with which this try at the skill began, if they are known.
    """

    subtask: str
    stamp: float
    images: dict[str, Pixels]
    masks: dict[str, dict[str, Pixels]]
    joints: Floats
    committed: Floats
    candidates: int
    seed: int
    first_masks: dict[str, dict[str, Pixels]] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """`chunks`, (candidates, ticks, joints), each follow the committed targets.

    One candidate is enough. Each has at least the skill's `timing.replan_ticks`. A policy may add
    its own estimate of the seconds left, and for the report a small `attention` map by camera.
    """

    chunks: Floats
    remaining_s: float = math.nan
    attention: dict[str, Pixels] = field(default_factory=dict)


class Policy(Protocol):
    """It is made as `Class(skill, **settings)`."""

    def plan(self, request: PlanRequest) -> Plan:
        """Raise a SkillWeaveError to end the task with POLICY_FAILED."""


def open_policy(skill: Skill) -> Policy:
    """The one that the task file names."""
    policy = skill.subtask.policy if skill.subtask.move_to is None else MOVE
    return cast(Policy, policy.make(SHIPPED, skill))
