"""Where a sub-task's demonstrations had their joints, second by second."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from skillweave_core.settings import Settings
from skillweave_core.targets import JointTargets

STEPS, LEFT_OUTSIDE = 40, 0.05


class JointBand(Settings):
    """Joint vectors `step_s` apart from the start. A demonstration that has ended stays put."""

    step_s: float
    lowest: list[list[float]]
    highest: list[list[float]]

    @classmethod
    def around(cls, paths: Sequence[JointTargets]) -> Self:
        """Each path begins at time zero."""
        times = np.linspace(0, max(path.times[-1] for path in paths), STEPS)
        positions = [path.at(times) for path in paths]
        bounds = np.quantile(positions, (LEFT_OUTSIDE, 1 - LEFT_OUTSIDE), axis=0)
        lowest, highest = bounds.astype(float).round(4).tolist()
        return cls(step_s=float(times[1]), lowest=lowest, highest=highest)
