"""Comparing the episodes of one sub-task, to find those that are unlike the others."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skillweave_core.arrays import Floats
from skillweave_core.looks import difference
from skillweave_core.robot import Robot
from skillweave_core.traits import Traits

MIN_PEERS, OUTLYING_SPREADS = 5, 5.0
# The least spreads that are assumed, since scripted episodes and idle joints have next to none.
MIN_DURATION_SPREAD = 0.1  # a share
MIN_POSITION_SPREAD = 0.05  # rad
# People's poses scatter with long tails, so their spread counts several times over, up to a share
# of how far the joint usually travels.
LONG_TAILS, SHARE_OF_TRAVEL = 10, 0.2
RARE_SHARE = 0.05
MIN_DELAY_SPREAD_S, MIN_LOOK_SPREAD = 0.02, 4.0  # the latter in levels of 255
# A change explains odd pictures if undoing it leaves this share of the difference.
EXPLAINED_SHARE = 0.4
MAX_SPLIT_GAP_S = 0.2
CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "upside down": lambda thumbnail: thumbnail[::-1, ::-1],
    "mirrored": lambda thumbnail: thumbnail[:, ::-1],
    "flipped top to bottom": lambda thumbnail: thumbnail[::-1],
    "with red and blue exchanged": lambda thumbnail: thumbnail[..., ::-1],
}


class Oddity(NamedTuple):
    """If `is_fault`, the episode would teach something false."""

    episode: Path
    words: str
    is_fault: bool = False


def compare(episodes: Sequence[Traits], robot: Robot) -> list[Oddity]:
    found = [*_copies(episodes), *_split_parts(episodes)]
    if len(episodes) > 1:
        found += [*_odd_sizes(episodes, robot), *_odd_views(episodes, robot)]
    # A correction begins anywhere, and is teleoperated whatever the others are.
    if len(whole := [episode for episode in episodes if not episode.is_correction]) >= MIN_PEERS:
        found += [*_odd_timing(whole, robot), *_odd_poses(whole, robot)]
    return found


def _outlying(values: ArrayLike, least_spread: float | Floats) -> NDArray[np.bool_]:
    spread = np.maximum(_spread(values), least_spread)
    return np.asarray(_deviations(values) > OUTLYING_SPREADS * spread)


def _deviations(values: ArrayLike) -> Floats:
    return np.asarray(np.abs(values - np.median(np.asarray(values), axis=0)))


def _spread(values: ArrayLike) -> Floats:
    """The standard deviation of a normal distribution with this median deviation."""
    return np.asarray(1.4826 * np.median(_deviations(values), axis=0))


def _copies(episodes: Sequence[Traits]) -> Iterator[Oddity]:
    originals: dict[str, Path] = {}
    for episode in episodes:
        if (original := originals.setdefault(episode.digest, episode.path)) != episode.path:
            yield Oddity(episode.path, f"It is a copy of {original.name}, which so counts twice.")


def _split_parts(episodes: Sequence[Traits]) -> Iterator[Oddity]:
    files = sorted((e for e in episodes if e.path.is_file()), key=lambda episode: episode.span)
    for earlier, later in pairwise(files):
        if abs(later.span[0] - earlier.span[1]) < MAX_SPLIT_GAP_S:
            yield Oddity(
                later.path,
                f"It goes on where {earlier.path.name} ends. If they are parts of one recording, "
                "put them into a folder of their own.",
            )


def _odd_sizes(episodes: Sequence[Traits], robot: Robot) -> Iterator[Oddity]:
    for camera in robot.cameras:
        sizes = ["{} x {}".format(*episode.looks[camera].size) for episode in episodes]
        usual = max(dict.fromkeys(sizes), key=sizes.count)
        for episode, size in zip(episodes, sizes, strict=True):
            if size != usual:
                yield Oddity(episode.path, f"Its {camera} pictures are {size}, not {usual}.")


def _odd_views(episodes: Sequence[Traits], robot: Robot) -> Iterator[Oddity]:
    cameras = list(robot.cameras)
    views = np.array([[episode.looks[c].thumbnail for c in cameras] for episode in episodes])
    # The most typical episode, and not the median itself, which would blend two equal camps.
    typical = int(np.abs(views - np.median(views, axis=0)).sum(axis=(1, 2, 3, 4)).argmin())
    usual, beside = views[typical], f"compared with {episodes[typical].path.name}"
    distances = np.abs(views - usual).mean(axis=(2, 3, 4))  # (episodes, cameras)
    is_far = distances > 3 * np.maximum(np.quantile(distances, 0.25, axis=0), MIN_LOOK_SPREAD)
    is_outlying = _outlying(distances, MIN_LOOK_SPREAD) & (len(episodes) >= MIN_PEERS)
    for index in np.flatnonzero(is_far.any(axis=1)).tolist():
        path, own, left = episodes[index].path, views[index], EXPLAINED_SHARE * distances[index]
        unexplained = set(np.flatnonzero(is_far[index]))
        for a, b in combinations(sorted(unexplained), 2):
            if difference(own[a], usual[b]) < left[a] and difference(own[b], usual[a]) < left[b]:
                unexplained -= {a, b}
                words = f"Its cameras {cameras[a]} and {cameras[b]} have changed places, {beside}."
                yield Oddity(path, words, is_fault=True)
        for a in sorted(unexplained):
            rest = {name: difference(undo(own[a]), usual[a]) for name, undo in CHANGES.items()}
            if rest[change := min(rest, key=rest.__getitem__)] < left[a]:
                yield Oddity(path, f"Its {cameras[a]} pictures seem to come {change}, {beside}.")
            elif is_outlying[index, a]:
                words = f"Its {cameras[a]} pictures look unlike the others'."
                yield Oddity(path, f"{words} Check that camera's place, and the light.")


def _odd_timing(episodes: Sequence[Traits], robot: Robot) -> Iterator[Oddity]:
    durations = np.array([max(episode.duration_s, robot.period) for episode in episodes])
    for index in np.flatnonzero(_outlying(np.log(durations), MIN_DURATION_SPREAD)).tolist():
        words = f"It lasts {durations[index]:.1f} s, not {np.median(durations):.1f}."
        yield Oddity(episodes[index].path, words)
    delays = {"Its arm trails the commands": [episode.lag_s for episode in episodes]}
    for camera in robot.cameras:
        delays[f"Its {camera} pictures arrive late"] = [e.skews_s[camera] for e in episodes]
    for what, values in delays.items():
        if len(known := np.flatnonzero(np.isfinite(values))) >= MIN_PEERS:
            times = np.array(values)[known]
            for index in known[_outlying(times, max(MIN_DELAY_SPREAD_S, robot.period / 2))]:
                words = f"{what} by {values[index]:.2f} s, not {np.median(times):.2f}."
                yield Oddity(episodes[index].path, f"{words} Check how it was recorded.")


def _odd_poses(episodes: Sequence[Traits], robot: Robot) -> Iterator[Oddity]:
    least_spread = robot.tolerances(MIN_POSITION_SPREAD, MIN_POSITION_SPREAD)
    travel = np.median([episode.travel for episode in episodes], axis=0)
    poses = {"start": [e.start for e in episodes], "end": [e.end for e in episodes]}
    for moment, values in poses.items():
        widened = np.minimum(LONG_TAILS * _spread(values), SHARE_OF_TRAVEL * travel)
        is_odd = _outlying(values, np.maximum(least_spread, widened))
        # What many do is another way to do it, such as with the thumb tucked in.
        is_odd &= is_odd.sum(axis=0) <= max(1, RARE_SHARE * len(episodes))
        for index in np.flatnonzero(is_odd.any(axis=1)).tolist():
            joints = ", ".join(np.array(robot.joint_names)[is_odd[index]])
            yield Oddity(episodes[index].path, f"Its {moment} is unusual in {joints}.")
