"""May the skill start here?"""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.task import Steering
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.monitors import Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill
from skillweave_policy.start_states import StartStates

# In widths of the image. An object that is this large at nearly every start, and strays no more
# than this, is held or close at hand.
CLOSE_SIZE, HELD_SPREAD = 0.08, 0.05
LEAST_SPREAD = 0.02
SMALLEST_STARTS = 0.05


class FamiliarStart(Monitor):
    """The robot stands as it did when some demonstration began, with the same things in hand."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        record = skill.record
        self._starts = StartStates(skill.robot, np.array(record.start_states), Steering())
        # By object and camera, the mean and the spread of its `mask_locations`.
        self._held: dict[tuple[str, str], tuple[Floats, Floats]] = {}
        for name, views in record.start_views.items():
            by_camera = np.array(views, float).reshape(len(views), -1, 3).swapaxes(0, 1)
            for camera, places in zip(skill.robot.cameras, by_camera, strict=True):
                if np.quantile(places[:, 2], SMALLEST_STARTS) >= CLOSE_SIZE:
                    spread = np.nanstd(places, axis=0).clip(min=LEAST_SPREAD)
                    if spread.max() <= HELD_SPREAD:
                        self._held[name, camera] = np.nanmean(places, axis=0), spread

    def check_start(self, frame: Frame) -> Outcome | None:
        return self._refusal(self._unfamiliar_pose(frame) or self._misplaced_object(frame))

    def check_held(self, frame: Frame) -> Outcome | None:
        return self._refusal(self._misplaced_object(frame))

    def _refusal(self, cause: str) -> Outcome | None:
        if not cause:
            return None
        return Outcome(
            Code.BAD_START, f"{self._skill.name} was never shown to begin here: {cause}."
        )

    def _unfamiliar_pose(self, frame: Frame) -> str:
        joints, robot = frame.joints[None], self._skill.robot
        if not self._starts.is_far(self._starts.score(joints)[0], self._skill.subtask.recovery.far):
            return ""
        nearest = self._starts.nearest(joints)[0]
        blamed = self._starts.most_unlike((frame.joints - nearest)[None])
        return ", ".join(
            f"{robot.joint_names[j]} is at {frame.joints[j]:.2f} and not near {nearest[j]:.2f}"
            for j in blamed
        )

    def _misplaced_object(self, frame: Frame) -> str:
        for (name, camera), (usual, spread) in self._held.items():
            if name in frame.masks:
                offset = np.abs(mask_locations(frame.masks[name], [camera])[0] - usual)
                if not (offset <= self._skill.subtask.recovery.far * spread).all():
                    return f"the {camera} camera does not see the {name} where it always was"
        return ""
