"""A sub-task's episodes as arrays. Each is read again only when its bag or its masks change."""

import shutil
import sys
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats
from skillweave_core.bags import bag_notes, open_bag, storage_files
from skillweave_core.episode import CORRECTION, Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, content_digest, fingerprint
from skillweave_core.fitness import require_alike, require_fit
from skillweave_core.robot import Robot
from skillweave_core.topic_map import find_topic_map
from skillweave_core.workers import in_parallel
from skillweave_policy.canvas import Canvas
from skillweave_policy.preset import Timing, Trimming
from skillweave_policy.training.episode_cache import CachedEpisode, EpisodeCache
from skillweave_policy.training.pictures import Pictures

CACHE_VERSION = 8
LEFT_OUT_EVERY = 7
INLINE_BYTES = 2**24  # of bags, which are read before workers would have started


@dataclass(frozen=True)
class Dataset:
    """One row per frame, episode after episode."""

    images: Pictures  # (n, views, height, width, 3)
    masks: Pictures  # (n, objects, views, height, width)
    joints: Floats  # (n, joints), measured
    # Without kinematics, these three are (n, 0).
    tool: Floats  # (n, 9)
    jacobian: Floats  # (n, 6, arm joints), of the tool
    fingertips: Floats  # (n, 3), their centre's offset from the tool
    future: Floats  # (n, committed + chunk ticks, joints), the commands from the next tick on
    remaining_s: Floats  # (n,)
    position: NDArray[np.int64]  # (n,), the row's number within its episode
    is_start: NDArray[np.bool_]  # (n,), whether the sub-task was shown to begin here

    def __len__(self) -> int:
        return len(self.position)

    @property
    def episode_rows(self) -> list[NDArray[np.int64]]:
        return np.split(np.arange(len(self)), np.flatnonzero(self.position == 0)[1:])

    def split(self, episodes: int) -> tuple["Dataset", "Dataset"]:
        """All but so many episodes at the end, and those."""
        border = int(self.episode_rows[-episodes][0]) if episodes else len(self)
        return self._part(range(border)), self._part(range(border, len(self)))

    def _part(self, rows: range) -> "Dataset":
        columns: dict[str, Any] = {
            name: own.part(rows) if isinstance(own, Pictures) else own[rows.start : rows.stop]
            for name, own in vars(self).items()
        }
        return Dataset(**columns)


@dataclass(frozen=True)
class DatasetSource:
    """Everything that decides a dataset's content."""

    folder: TaskFolder
    subtask: str
    robot: Robot
    objects: list[str]
    canvas: Canvas
    timing: Timing
    is_inpainted: bool = False
    trimming: Trimming = field(default_factory=Trimming)
    most_left_out: int = 0

    @property
    def needs_labels(self) -> bool:
        return bool(self.objects) or self.is_inpainted

    @property
    def episodes(self) -> list[Path]:
        """Those that are left out come last."""
        return sorted(required_episodes(self.folder, self.subtask), key=self.left_out.__contains__)

    @property
    def left_out(self) -> list[Path]:
        """Evenly spaced, so that new episodes do not change which. No correction is among them."""
        spaced = self.folder.episodes(self.subtask)[LEFT_OUT_EVERY::LEFT_OUT_EVERY]
        whole = (episode for episode in spaced if CORRECTION not in bag_notes(episode))
        return [*islice(whole, self.most_left_out)]

    def load_learnt(self) -> Dataset:
        return self.load().split(len(self.left_out))[0]

    def fingerprint(self) -> str:
        bags, masks, maps = zip(*map(self._files, self.episodes), strict=True)
        files = [*chain(*bags), *chain(*masks), *sorted(set(chain(*maps)))]
        left_out = [episode.name for episode in self.left_out]
        return fingerprint([], content_digest(files, self._memos), *self._settings, *left_out)

    def load(self) -> Dataset:
        """What `inspect` would warn of is said here, once for each set of episodes."""
        cache = EpisodeCache(
            self.folder.cache / f"{self.subtask}{'-inpainted' * self.is_inpainted}",
            self.folder,
            self.robot,
            self.objects,
            self.canvas,
            self.timing,
            self.trimming,
            self.is_inpainted,
        )
        told = cache.root / f".told-{self.fingerprint()}"
        episodes = self._cached(cache)
        warnings = require_alike([episode.findings for episode in episodes], self.robot)
        if not told.exists():
            for warning in warnings:
                print(f"Warning: {warning}", file=sys.stderr)
            self._remove_leftovers(cache.root)
            told.touch()
        places = np.vstack(
            [np.c_[np.full_like(e.frames, n), e.frames] for n, e in enumerate(episodes)]
        )
        columns: dict[str, Any] = {
            name: Pictures([episode.folder / name for episode in episodes], places, shape)
            for name, shape in cache.row_shapes.items()
        }
        for name in list(episodes[0].columns):
            columns[name] = np.concatenate([episode.columns.pop(name) for episode in episodes])
        return Dataset(**columns)

    @property
    def _settings(self) -> tuple[object, ...]:
        robot = _what_training_reads(self.robot)
        shaping = self.objects, self.canvas, self.timing, self.trimming, self.is_inpainted
        return CACHE_VERSION, robot, *shaping

    @property
    def _memos(self) -> Path:
        return self.folder.cache / ".digests"

    def _files(self, episode: Path) -> tuple[list[Path], list[Path], list[Path]]:
        """Those of its bag, its masks and its topic map."""
        masks = [self.folder.masks(episode)] if self.needs_labels else []
        if masks and not masks[0].exists():
            raise SkillWeaveError(f"{masks[0]} is missing. Run `skillweave label`.")
        bag = [*storage_files(episode), *episode.glob("metadata.yaml")]
        return bag, masks, [*filter(None, [find_topic_map(episode)])]

    def _cached(self, cache: EpisodeCache) -> list[CachedEpisode]:
        settings, files = self._settings, {e: [*chain(*self._files(e))] for e in self.episodes}
        keys = {e: fingerprint([], content_digest(files[e], self._memos), settings) for e in files}
        found = {episode: cache.find(episode, key) for episode, key in keys.items()}
        stale = [(episode, key) for episode, key in keys.items() if found[episode] is None]
        size = sum(file.stat().st_size for episode, _ in stale for file in files[episode])
        inline = len(stale) if size < INLINE_BYTES else 1
        in_parallel(cache.write, stale, f"read {self.subtask}", inline)
        found |= {episode: cache.find(episode, key) for episode, key in stale}
        if None in found.values():
            raise SkillWeaveError(f"{cache.root} was changed meanwhile. Run the command again.")
        return [*filter(None, found.values())]

    def _remove_leftovers(self, root: Path) -> None:
        """An excluded episode may come back."""
        known = [
            *self.folder.episodes(self.subtask),
            *self.folder.episodes(self.subtask, "excluded"),
        ]
        for path in set(root.iterdir()) - {root / episode.name for episode in known}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def required_episodes(folder: TaskFolder, subtask: str) -> list[Path]:
    episodes = folder.episodes(subtask)
    if len(episodes) < 2:
        raise SkillWeaveError(
            f"{subtask} has {len(episodes)} episodes in {folder.root}, and training "
            "needs at least 2. Run `skillweave collect`."
        )
    return episodes


def canvas_for(episode: Path, robot: Robot, size: int) -> Canvas:
    """The one that holds this episode's pictures, whose longer side is then `size` at most."""
    with open_bag(episode) as bag:
        require_fit(opened := Episode(bag, robot))
        images = next(opened.frames()).framed(robot).images
    return Canvas.around((image.shape for image in images.values()), size)


def _what_training_reads(robot: Robot) -> tuple[object, ...]:
    """Not the limits, so that tuning them costs no training."""
    groups = robot.arm, robot.hand
    joints = [[(j.name, j.type, j.axis or group.axis) for j in group.joints] for group in groups]
    tips = [(finger.link, finger.tip) for finger in robot.hand.fingers]
    cameras = (robot.cameras, robot.framing) if robot.framing else robot.cameras
    return robot.name, robot.rate_hz, cameras, robot.topics, joints, robot.placements, tips
