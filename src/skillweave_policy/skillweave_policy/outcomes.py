"""What the sequencer reports: each decision, and how the task ended."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.messages import Message, seconds, views_from


class Code(IntEnum):
    """Why a task ended. The values are those of the ExecuteTask action."""

    FINISHED = 0
    CANCELLED = 1
    TIME_LIMIT = 2
    STALE_OBSERVATION = 3
    POLICY_FAILED = 4
    BAD_GOAL = 5
    ROBOT_NOT_ENABLED = 6
    STALLED = 7
    OBJECT_LOST = 8
    HAND_OFF_FAILED = 9
    BAD_START = 10
    CANNOT_FOLLOW = 11
    BAD_END = 12
    VIEW_BLOCKED = 13


@dataclass(frozen=True)
class Outcome:
    code: Code
    message: str


@dataclass(frozen=True)
class Decision:
    """What was made of one plan. Without a successor, the score and threshold are NaN.

    `trouble` is empty, or says why the task now stops or, with `retry`, goes back to try again.
    """

    stamp: float
    subtask: str
    remaining_s: float
    terminal: bool
    ended: bool
    trouble: str
    retry: bool
    score: float
    threshold: float
    candidate_scores: Floats
    latency_s: float
    attention: dict[str, Pixels]

    @classmethod
    def from_message(cls, state: Message) -> Self:
        """A SteeringState, live or from a bag."""
        values: dict[str, Message] = {
            each.name: getattr(state, each.name, None) for each in fields(cls)
        }
        values |= {
            "stamp": seconds(state.header.stamp),
            "candidate_scores": np.array(state.candidate_scores),
            "attention": views_from(state.attention, "mono8"),
        }
        return cls(**values)
