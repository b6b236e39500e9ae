"""What the sequencer asks of a policy, and what it gets back."""

from dataclasses import dataclass

from skillweave_core.arrays import Floats, Pixels

FAR_FROM_END_S = 2.0


@dataclass(frozen=True)
class PlanRequest:
    """`committed`, (committed ticks, joints), plays from the tick after `stamp` whatever the plan.

    `images` and the `masks` of the sub-task's object are by camera. If a `fingerprint` is given,
    only the policy whose card has it answers.
    """

    subtask: str
    stamp: float
    images: dict[str, Pixels]
    masks: dict[str, Pixels]
    joints: Floats
    committed: Floats
    candidates: int
    seed: int
    fingerprint: str = ""


@dataclass(frozen=True)
class Plan:
    """`chunks`, (candidates, chunk ticks, joints) in radians, each follow the committed targets.

    `remaining_s` estimates the time to the sub-task's end, and saturates at `FAR_FROM_END_S`.
    `attention` is a small map for each camera, scaled to a peak of 255.
    """

    chunks: Floats
    remaining_s: float
    attention: dict[str, Pixels]
