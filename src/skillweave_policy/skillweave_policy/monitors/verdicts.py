"""Is this ending like those that a person judged to have failed?"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.settings import Settings, validate
from skillweave_policy.cards import FORMAT_VERSION, read_versioned
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.monitors import Moment, Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill

VERDICTS_FILE = "verdicts.json"
MOST_SPREADS = 5.0

Ending = Mapping[str, float]  # by what is measured, in words; NaN where it cannot be


def ending_of(frame: Frame, robot: Robot, objects: Sequence[str]) -> dict[str, float]:
    """Joints in radians or metres, and masks in the picture's longer side."""
    ending = dict(zip(robot.joint_names, frame.joints.tolist(), strict=True))
    # A finger that presses on something stays short of its command.
    for name, error in zip(robot.joint_names, frame.commands - frame.joints, strict=True):
        ending[f"the gap between {name} and its command"] = float(error)
    for name, camera in ((name, camera) for name in objects for camera in robot.cameras):
        location = mask_locations(frame.masks[name], [camera])[0].tolist()
        for what, value in zip(("x", "y", "size"), location, strict=True):
            ending[f"the {name}'s {what} in the {camera} camera"] = value
    return ending


def departures(values: Floats, usual: Floats, spread: Floats) -> Floats:
    """In spreads, how far each value (..., n) lies above the usual, and then below: (..., 2 n)."""
    offsets = np.nan_to_num((values - usual) / spread)
    return np.concatenate([offsets, -offsets], axis=-1).clip(0, MOST_SPREADS)


class Measure(Settings):
    """As it is in endings that succeeded, and what each spread above or below that counts for."""

    usual: float
    spread: PositiveFloat
    above: float
    below: float


class EndingRule(Settings):
    """An ending has failed if what its measures count for adds up to more than the `limit`."""

    format_version: int = FORMAT_VERSION
    measures: dict[str, Measure]
    limit: float

    @classmethod
    def load(cls, skill: Path) -> Self | None:
        path = skill / VERDICTS_FILE
        return validate(read_versioned(path), cls, source=path) if path.exists() else None

    def objection(self, ending: Ending) -> str:
        """The measure that counts most against a failed ending, or nothing."""
        names = list(self.measures)
        usual, spread, above, below = np.array(
            [(m.usual, m.spread, m.above, m.below) for m in self.measures.values()]
        ).T
        values = np.array([ending.get(name, np.nan) for name in names])
        counts = departures(values, usual, spread) * np.append(above, below)
        return names[counts.argmax() % len(names)] if counts.sum() > self.limit else ""


class JudgedEnd(Monitor):
    def __init__(self, skill: Skill) -> None:
        self._skill, self._rule = skill, EndingRule.load(skill.folder)

    def check_end(self, moment: Moment) -> Outcome | None:
        skill = self._skill
        if self._rule is None:
            return None
        if cause := self._rule.objection(
            ending_of(moment.frame, skill.robot, skill.record.objects)
        ):
            words = f"{skill.name} ended like the trials that failed, going most by {cause}."
            return Outcome(Code.BAD_END, words)
        return None
