"""Can each camera still see the scene?"""

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.frames import Frame
from skillweave_policy.monitors import Moment, Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill

CELLS = 32  # along the longer side; so few that a dark picture's noise averages out
DARK = 16  # of 255
PATIENCE_S = 0.5


class BlockedView(Monitor):
    """A camera's picture has far less detail than the demonstrations' had."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self.begin()

    def begin(self) -> None:
        self._clear_at = 0.0

    def check_start(self, frame: Frame) -> Outcome | None:
        for camera, image in frame.images.items():
            if (least := self._skill.record.least_detail.get(camera)) and detail(image) < least:
                return Outcome(
                    Code.VIEW_BLOCKED,
                    f"The {camera} camera shows far less than in the demonstrations of "
                    f"{self._skill.name}. See whether it is covered, or the light is off.",
                )
        return None

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        if (trouble := self.check_start(moment.frame)) is None:
            self._clear_at = moment.elapsed_s
        return trouble if moment.elapsed_s - self._clear_at > PATIENCE_S else None

    def check_end(self, moment: Moment) -> Outcome | None:
        return self.check_start(moment.frame)


def detail(image: Pixels) -> float:
    """The mean step between neighbouring cells of an RGB image, as a share of its brightness."""
    scale = CELLS / max(image.shape[:2])
    size = [max(2, round(scale * side)) for side in image.shape[1::-1]]
    cells = cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    steps = np.mean([np.abs(np.diff(cells, axis=axis)).mean() for axis in (0, 1)])
    return float(steps / (cells.mean() + DARK))
