"""The hand's compliant mode: yield to a push, hold the new pose, and keep a grip."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Hand

DEAD_BAND = 0.03  # rad; more than a finger's own weight deflects it
PUSH_SPEED = 0.15  # rad/s, summed over a finger; anything slower neither grips nor lets go
SQUEEZE_TIME_S = 0.12
RELEASE_TRAVEL = 0.05  # rad, summed over a finger


class CompliantHand:
    """Motor goals for hand-guiding, from measured angles alone. Vectors are (hand joints,) in rad.

    Each joint has an anchor that a push drags along behind it. A goal at the anchor would never
    lie inside an object, so it would ask for no force. Therefore, when a closing push ends, the
    finger's goals go on by their `squeeze`: a free finger settles that little further, and a
    blocked one grips. Pulling the finger open takes the squeeze away.
    """

    def __init__(self, hand: Hand, goal: Floats, measured: Floats) -> None:
        self._squeeze = np.array(
            [[finger.squeeze.get(name, 0.0) for name in hand.names] for finger in hand.fingers]
        ).reshape(len(hand.fingers), len(hand.joints))
        self._closes = self._squeeze > 0
        # Whatever the fingers press on already stays held.
        self._grip = np.clip(self._closes @ (goal - measured) / self._squeeze.sum(axis=1), 0, 1)
        self._squeezing = np.zeros(len(hand.fingers), dtype=bool)
        self._anchor = goal - self._grip @ self._squeeze
        lower, upper = np.array([joint.range for joint in hand.joints]).reshape(-1, 2).T
        # A finger that was left outside its range is not snatched back.
        self._ranges = np.minimum(lower, goal), np.maximum(upper, goal)

    @property
    def goal(self) -> Floats:
        """What the motors are told, and what a kinesthetic demonstration is labelled with."""
        return np.asarray(np.clip(self._anchor + self._grip @ self._squeeze, *self._ranges))

    def update(self, measured: Floats, period: float) -> Floats:
        """Take one reading, `period` seconds after the last, and return the goal."""
        # Between anchor and goal, the motor or an object explains the angle. Beyond, a person does.
        drag = measured - np.clip(measured, self._anchor - DEAD_BAND, self.goal + DEAD_BAND)
        push = self._closes @ drag
        closing, opening = push > PUSH_SPEED * period, push < -PUSH_SPEED * period

        self._anchor = self._anchor + drag + (closing * self._grip) @ self._squeeze
        self._squeezing = (self._squeezing | closing) & ~opening
        change = np.where(opening, push / RELEASE_TRAVEL, self._squeezing * period / SQUEEZE_TIME_S)
        self._grip = np.where(closing, 0.0, np.clip(self._grip + change, 0, 1))
        return self.goal
