"""Which of a stream's stamps to believe. Times are in seconds."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot

MAX_BRIDGED_GAP_S, MAX_GAP_S = 0.12, 0.5  # longer for a slow robot: see `Robot.time_limit`


def bridged_gap(robot: Robot) -> float:
    """How far apart two samples of a stream may be, and still tell what happened in between."""
    return robot.time_limit(MAX_BRIDGED_GAP_S)


def is_news(stamp: float, newest: float, robot: Robot) -> bool:
    """False for a message that is repeated or a little late.

    One that is far behind is news, since the newest stamp may be the wrong one.
    """
    return stamp > newest or stamp < newest - bridged_gap(robot)


def in_order(received: Floats, stamps: Floats, robot: Robot) -> NDArray[np.int64]:
    """The indices of as many rising stamps as there are, which leaves out the stray ones."""
    kept = np.arange(len(stamps)) if (np.diff(stamps) > 0).all() else _longest_rise(stamps)
    if len(kept) < 4:
        return kept
    # A stray stamp at either end is in order, but leaps as the time of arrival does not.
    steps = np.diff(stamps[kept])
    leaps = steps - np.diff(received[kept]) > bridged_gap(robot) + np.median(steps)
    return kept[int(leaps[0]) : len(kept) - int(leaps[-1])]


def _longest_rise(stamps: Floats) -> NDArray[np.int64]:
    """The longest increasing subsequence, by patience sorting."""
    values = stamps.tolist()
    ends: list[int] = []  # of the best run of each length
    before = [-1] * len(values)
    for index, stamp in enumerate(values):
        length = bisect_left(ends, stamp, key=values.__getitem__)
        if length == len(ends) or stamp < values[ends[length]]:
            before[index] = ends[length - 1] if length else -1
            ends[length : length + 1] = [index]
    run = [ends[-1]]
    while before[run[-1]] >= 0:
        run.append(before[run[-1]])
    return np.array(run[::-1])
