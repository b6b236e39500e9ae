"""May the skill start here?"""

import numpy as np

from skillweave_core.frames import Frame
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.monitors import Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill
from skillweave_policy.start_states import StartStates

# An object that is at least this large at nearly every start, in widths of the image, is held or
# close at hand. It is missing if it now has less than this share of that size.
CLOSE_SIZE, MISSING_SHARE = 0.08, 0.4
SMALLEST_STARTS = 0.05
MOST_BLAMED = 3


class FamiliarStart(Monitor):
    """The robot stands as it did when some demonstration began, with the same things in hand."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        record = skill.record
        self._starts = StartStates(
            skill.robot, np.array(record.start_states), skill.subtask.steering
        )
        self._least_sizes = {
            name: np.quantile(np.array(views, float)[:, 2::3], SMALLEST_STARTS, axis=0)
            for name, views in record.start_views.items()
        }

    def check_start(self, frame: Frame) -> Outcome | None:
        if not (cause := self._unfamiliar_pose(frame) or self._missing_object(frame)):
            return None
        return Outcome(
            Code.BAD_START, f"{self._skill.name} was never shown to begin here: {cause}."
        )

    def _unfamiliar_pose(self, frame: Frame) -> str:
        joints, robot = frame.joints[None], self._skill.robot
        if not self._starts.is_far(self._starts.score(joints)[0], self._skill.subtask.recovery.far):
            return ""
        nearest = self._starts.nearest(joints)[0]
        misfit = np.abs(frame.joints - nearest) / self._starts.spreads
        blamed = [j for j in np.argsort(-misfit)[:MOST_BLAMED] if misfit[j] > misfit.max() / 2]
        return ", ".join(
            f"{robot.joint_names[j]} is at {frame.joints[j]:.2f} and not near {nearest[j]:.2f}"
            for j in blamed
        )

    def _missing_object(self, frame: Frame) -> str:
        cameras = list(self._skill.robot.cameras)
        for name in (name for name in self._least_sizes if name in frame.masks):
            least, sizes = self._least_sizes[name], mask_locations(frame.masks[name], cameras)[:, 2]
            for index in np.flatnonzero((least >= CLOSE_SIZE) & (sizes < MISSING_SHARE * least)):
                return f"the {cameras[index]} camera does not see the {name} close by"
        return ""
