"""What training found out about a skill, for its run's page. It stays with those who trained it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats, Pixels

ASSESSMENT_FILE = "assessment.npz"


@dataclass(frozen=True)
class Assessment:
    """Pictures are RGB, of the size that the networks take. What cannot be told is empty.

    `objects` are the sub-task's own. Times are in seconds from an episode's start.
    """

    left_out: NDArray[np.str_]  # the episodes' names
    # By `motion_missed`, in episodes left out and then in those learnt from.
    missed: Floats
    # Of the first episode left out: its commands, and chunks that were sampled along it.
    times: Floats  # (n,)
    commands: Floats  # (n, joints)
    chunk_times: Floats  # (plans, ticks)
    chunks: Floats  # (plans, candidates, ticks, joints)
    # Predicted masks against labels, in the frames left out where either has the object.
    ious: Floats  # (objects, views), the mean or NaN
    worst_images: Pixels  # (objects, views, height, width, 3)
    worst_masks: Pixels  # (objects, views, 2, height, width), the label and then the prediction
    # At a few moments of one episode.
    images: Pixels  # (moments, views, height, width, 3)
    masks: Pixels  # (moments, objects, views, height, width), predicted
    crops: Pixels  # (moments, views * objects, size, size, 3), if the policy sees only those
    # The labels' `mask_locations` where each demonstration began.
    starts: Floats  # (episodes, objects, views, 3)

    def save(self, skill: Path) -> None:
        np.savez_compressed(skill / ASSESSMENT_FILE, **vars(self))

    @classmethod
    def load(cls, skill: Path) -> Self | None:
        if not (skill / ASSESSMENT_FILE).exists():
            return None
        with np.load(skill / ASSESSMENT_FILE) as arrays:
            return cls(**{each.name: arrays[each.name] for each in fields(cls)})


def motion_missed(sampled: Floats, shown: Floats, before: Floats, least: Floats) -> float:
    """The sampled chunks' mean error, as a share of the error of keeping still.

    `sampled` are (plans, candidates, ticks, joints), and `shown` (plans, ticks, joints) follow the
    targets `before` (plans, joints). Each joint counts alike, unless it moves by less than `least`.
    """
    motion = np.abs(shown - before[:, None]).mean(axis=(0, 1))
    error, scale = np.abs(sampled - shown[:, None]).mean(axis=(0, 1, 2)), np.maximum(motion, least)
    return float((error / scale).sum() / max((motion / scale).sum(), 1e-6))
