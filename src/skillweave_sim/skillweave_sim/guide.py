"""The user's own hands in the twin, for trying kinesthetic teaching without a robot."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.teacher import Teacher
from skillweave_sim.twin import Twin

LET_GO_S = 0.3


class Guide:
    """Leads the arm while intents keep coming, and pushes the fingers while they change."""

    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        self._intent = twin.robot.home
        self._heard = self._fingers_changed = -np.inf

    def intend(self, joints: Floats) -> None:
        hand, now = self._twin.robot.hand_slice, self._twin.time
        if now < self._heard + LET_GO_S and (joints[hand] != self._intent[hand]).any():
            self._fingers_changed = now
        self._intent, self._heard = joints, now

    def act(self, is_guided: bool) -> Floats | None:
        """Show or hide the person, and return the angles to which the arm is being led, if any."""
        twin = self._twin
        if not is_guided:
            twin.teacher = None
        elif twin.teacher is None:
            twin.teacher = Teacher(twin.scene.guided_links, seed=int(twin.time))
        if is_guided and twin.time < self._fingers_changed + LET_GO_S:
            twin.push_fingers(self._intent[twin.robot.hand_slice])
        else:
            twin.release_fingers()
        is_held = is_guided and twin.time < self._heard + LET_GO_S
        return self._intent[twin.robot.arm_slice] if is_held else None
