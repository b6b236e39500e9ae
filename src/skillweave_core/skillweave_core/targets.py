"""Timed joint targets: the one form in which any source commands the robot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skillweave_core.arrays import Floats


@dataclass(frozen=True)
class JointTargets:
    """Joint vectors (n, joints) in radians, due at increasing times (n,) in seconds."""

    times: Floats
    positions: Floats

    @classmethod
    def single(cls, time: float, position: Floats) -> Self:
        return cls(np.array([time]), np.array([position]))

    def at(self, times: Floats | float) -> Floats:
        """Interpolate linearly, and hold the first and last vectors beyond the ends."""
        index = np.interp(times, self.times, np.arange(len(self.times)))
        before = np.floor(index).astype(int)
        after = np.minimum(before + 1, len(self.times) - 1)
        share = (index - before)[..., None]
        return np.asarray((1 - share) * self.positions[before] + share * self.positions[after])

    def after(self, time: float) -> "JointTargets":
        """The targets that are still due, which may be none."""
        due = self.times > time
        return JointTargets(self.times[due], self.positions[due])

    def then(self, later: "JointTargets") -> "JointTargets":
        """These targets until `later` begins, and `later` from there on."""
        kept = self.times < later.times[0]
        return JointTargets(
            np.concatenate([self.times[kept], later.times]),
            np.concatenate([self.positions[kept], later.positions]),
        )
