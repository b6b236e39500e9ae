"""The monitor seam: may this skill start here, has it finished, is it going wrong, did it work?"""

from dataclasses import dataclass
from typing import Protocol

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_policy.outcomes import Outcome

FAR_FROM_END_S = 2.0  # estimates of the time left go no higher


@dataclass(frozen=True)
class Moment:
    """What a monitor is shown, once for each plan.

    `elapsed_s` counts from the attempt's beginning, in the demonstrations' time: it runs slower
    while the robot's speed is scaled down. `planned` is the target that was due at the frame, and
    `committed` (ticks, joints) are those that follow. `policy_estimate_s` is the policy's own
    estimate of the time left, or NaN.
    """

    frame: Frame
    elapsed_s: float
    planned: Floats
    committed: Floats
    policy_estimate_s: float


class Monitor(Protocol):
    """It is made as `Class(skill, **settings)`. Inherit from this, and answer what you can.

    An `Outcome` ends the task with its code and message, or leads to a retry. None lets it go on.
    """

    def begin(self) -> None:
        """Forget the last attempt. One begins at each start, retry and end of a takeover."""
        return

    def check_start(self, frame: Frame) -> Outcome | None:
        """May the skill start here? Nothing has moved yet."""
        return None

    def time_left(self, moment: Moment) -> float | None:
        """Seconds until the skill has finished, or None to leave that to the other monitors."""
        return None

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        """Is it going wrong? In its terminal phase, a skill may be still or hide its object."""
        return None

    def check_end(self, moment: Moment) -> Outcome | None:
        """Did it work? The skill ends with this moment."""
        return None
