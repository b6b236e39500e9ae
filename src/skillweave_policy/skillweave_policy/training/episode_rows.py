"""Which frames of an episode are learnt from, and the commands that follow each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats
from skillweave_core.episode import CORRECTION, Episode, unfit
from skillweave_core.fitness import NEVER_MOVES
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_policy.monitors import FAR_FROM_END_S
from skillweave_policy.preset import Timing, Trimming

NO_FRAME = -1


@dataclass(frozen=True)
class Rows:
    frames: NDArray[np.int64]  # (n,), the frame that each row shows
    future: Floats  # (n, committed + chunk ticks, joints), the commands from the next tick on
    remaining_s: Floats  # (n,)


def episode_rows(
    episode: Episode, frame_stamps: Floats, robot: Robot, timing: Timing, trimming: Trimming
) -> Rows:
    stamps, frames = _with_ticks_between(frame_stamps, robot.period)
    commands = episode.survey.commands_at(stamps)
    if CORRECTION in episode.bag.notes:
        # There the robot waits for the operator just where the policy must learn to act.
        is_cut = _is_waiting(stamps, commands, robot, trimming)
    else:
        is_cut = np.zeros(len(stamps), bool)
        for begins, ends in episode.survey.pauses:
            is_cut |= (stamps > begins + trimming.longest_wait_s) & (stamps < ends - robot.period)
    if is_cut.any():
        stamps = np.cumsum(np.diff(stamps, prepend=stamps[0])[~is_cut])
        frames, commands = frames[~is_cut], commands[~is_cut]
    left_start, short_of_end = (
        np.flatnonzero((np.abs(commands - at_rest) > idle_motion(robot)).any(axis=1))
        for at_rest in commands[[0, -1]]
    )
    if len(left_start) == 0:
        raise unfit(episode.bag.path, [NEVER_MOVES])

    # A policy that saw the idle frames would learn to wait. But it does start from rest, with its
    # committed ticks still to pass, so the last idle frame stands in for those.
    shown, lead = np.flatnonzero(frames != NO_FRAME), timing.committed_ticks
    start = shown[shown < left_start[0]].max(initial=0)
    # Nor could it tell from a long rest at the end how much time is left.
    rests_at = stamps[short_of_end.max(initial=start)]
    end = np.searchsorted(stamps, rests_at + trimming.final_rest_s, "right")
    path = JointTargets(stamps[start:end] - stamps[start], commands[start:end])
    kept = np.concatenate([np.full(lead, start), shown[(shown >= start) & (shown < end)]])
    times = stamps[kept] - stamps[start]
    times[:lead] = robot.period * np.arange(-lead, 0)
    if episode.bag.is_cut_off:
        # Its last frame is not the demonstration's end, and must not be learnt as one.
        is_known = path.times[-1] - times >= FAR_FROM_END_S
        kept, times = kept[is_known], times[is_known]
        if len(kept) == 0:
            raise unfit(episode.bag.path, ["It is cut off too early."])
    ahead = robot.period * np.arange(1, lead + timing.chunk_ticks + 1)
    return Rows(frames[kept], path.at(times[:, None] + ahead), path.times[-1] - times)


def _with_ticks_between(frame_stamps: Floats, period: float) -> tuple[Floats, NDArray[np.int64]]:
    """Stamps about a tick apart, and the frame at each. A slow camera leaves some without."""
    steps = [
        np.linspace(before, after, max(1, round((after - before) / period)), endpoint=False)
        for before, after in pairwise(frame_stamps)
    ]
    stamps = np.concatenate([*steps, frame_stamps[-1:]])
    frames = np.full(len(stamps), NO_FRAME)
    frames[np.searchsorted(stamps, frame_stamps)] = np.arange(len(frame_stamps))
    return stamps, frames


def _is_waiting(
    stamps: Floats, commands: Floats, robot: Robot, trimming: Trimming
) -> NDArray[np.bool_]:
    detector = MotionDetector(idle_motion(robot))
    has_moved = [detector.has_moved(command) for command in commands]
    waited = stamps - np.maximum.accumulate(np.where(has_moved, stamps, stamps[0]))
    is_final_rest = stamps > stamps[-1] - trimming.final_rest_s
    return np.asarray((waited >= trimming.longest_wait_s) & ~is_final_rest)
