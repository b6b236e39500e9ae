"""Is the skill going wrong, going by its masks?"""

from collections.abc import Mapping

import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.monitors import Moment, Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill


class LostObject(Monitor):
    """No camera has seen one of its objects for a while.

    One that the demonstrations hid too, as a thumb hides a button, is missed only with all others.
    """

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self.begin()

    def begin(self) -> None:
        self._seen_at = dict.fromkeys(self._skill.record.objects, 0.0)

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        limit, record = self._skill.subtask.recovery.lost_s, self._skill.record
        seen = {name for name in self._seen_at if _is_in_view(moment.frame.masks[name])}
        for name, seen_at in self._seen_at.items():
            if name in seen or (seen and name in record.often_hidden):
                self._seen_at[name] = moment.elapsed_s
            elif moment.elapsed_s - seen_at > limit and not is_terminal:
                cause = f"no camera has seen the {name} for {limit:g} s"
                return Outcome(Code.OBJECT_LOST, f"{self._skill.name} lost its object: {cause}.")
        return None


class FamiliarEnd(Monitor):
    """Each camera sees about as much of each object as it did when the demonstrations ended.

    More is no fault: a hand that stops a little early is nearer to its object.
    """

    def __init__(self, skill: Skill) -> None:
        self._skill = skill

    def check_end(self, moment: Moment) -> Outcome | None:
        for name, masks in moment.frame.masks.items():
            for camera, least in self._skill.record.least_end_sizes.get(name, {}).items():
                if camera in masks and mask_locations(masks, [camera])[0, 2] < least:
                    return Outcome(
                        Code.BAD_END,
                        f"{self._skill.name} did not end as it was shown to: the {camera} camera "
                        f"sees too little of the {name}.",
                    )
        return None


def _is_in_view(masks: Mapping[str, Pixels]) -> bool:
    return bool(np.isfinite(mask_locations(masks, list(masks))[:, 0]).any())
