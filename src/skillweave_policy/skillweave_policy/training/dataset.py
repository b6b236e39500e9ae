"""A sub-task's episodes as arrays on disk, rebuilt whenever the bags or masks change."""

import json
import math
import sys
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.bags import bag_notes, open_bag, storage_files
from skillweave_core.episode import CORRECTION, Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, content_digest, fingerprint, staged
from skillweave_core.fitness import require_alike, require_fit
from skillweave_core.frames import Frame
from skillweave_core.kinematics import Kinematics
from skillweave_core.masks import EpisodeMasks, load_masks
from skillweave_core.robot import Robot
from skillweave_core.task import DEMONSTRATOR
from skillweave_core.topic_map import find_topic_map
from skillweave_policy.canvas import Canvas
from skillweave_policy.inputs import optional_kinematics, stack_views, tool_features
from skillweave_policy.preset import Timing, Trimming
from skillweave_policy.training.episode_rows import episode_rows
from skillweave_policy.training.inpainting import inpainted

CACHE_VERSION = 8
LEFT_OUT_EVERY = 7
Layout = dict[str, tuple[str, list[int]]]  # each column's type and shape


@dataclass(frozen=True)
class Pictures:
    """An array of bytes in a file. It is mapped only while read, so it never adds up in memory."""

    path: Path
    shape: tuple[int, ...]
    offset: int = 0  # in bytes

    def __getitem__(self, index: Any) -> Pixels:
        if not math.prod(self.shape):
            return np.asarray(np.empty(self.shape, np.uint8)[index])
        return np.asarray(np.memmap(self.path, np.uint8, "r", self.offset, self.shape)[index])

    def part(self, rows: range) -> "Pictures":
        offset = self.offset + rows.start * math.prod(self.shape[1:])
        return Pictures(self.path, (len(rows), *self.shape[1:]), offset)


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
        episodes = self.episodes
        masks = [self.folder.masks(episode) for episode in episodes] if self.needs_labels else []
        if missing := [path for path in masks if not path.exists()]:
            raise SkillWeaveError(f"{missing[0]} is missing. Run `skillweave label`.")
        robot = _what_training_reads(self.robot)
        settings = CACHE_VERSION, robot, self.objects, self.canvas, self.timing, self.trimming
        maps = sorted({path for episode in episodes if (path := find_topic_map(episode))})
        bags = [f for bag in episodes for f in (*storage_files(bag), *bag.glob("metadata.yaml"))]
        content = content_digest(bags + masks + maps, self.folder.cache / ".digests")
        left_out = [episode.name for episode in self.left_out]
        return fingerprint([], content, *settings, self.is_inpainted, *left_out)

    def load(self) -> Dataset:
        cache = self.folder.cache / f"{self.subtask}{'-inpainted' * self.is_inpainted}"
        wanted = self.fingerprint()
        index = cache / f"{wanted}.json"
        if (layout := _whole_layout(index)) is None:
            with staged(cache) as draft:
                draft.mkdir()
                layout = self._write_columns(draft)
                (draft / index.name).write_text(json.dumps(layout))
        return Dataset(**{name: _column(cache / name, *kind) for name, kind in layout.items()})

    def _write_columns(self, cache: Path) -> Layout:
        """Append one episode at a time. What `inspect` would warn of is said here."""
        layout, rows, findings = {}, 0, []
        kinematics = optional_kinematics(self.robot)
        for path in tqdm(self.episodes, f"read {self.subtask}", unit="episode"):
            with open_bag(path) as bag:
                episode = Episode(bag, self.robot)
                findings.append(require_fit(episode))
                part = self._read(episode, kinematics)
            rows += len(part["position"])
            for name, column in part.items():
                with (cache / name).open("ab") as file:
                    column.tofile(file)
                layout[name] = (column.dtype.str, [rows, *column.shape[1:]])
        for warning in require_alike(findings, self.robot):
            print(f"Warning: {warning}", file=sys.stderr)
        return layout

    def _read(self, episode: Episode, kinematics: Kinematics | None) -> dict[str, NDArray[Any]]:
        """The columns of a `Dataset`."""
        path = episode.bag.path
        labels = (
            load_masks(self.folder.masks(path), path, self.robot) if self.needs_labels else None
        )
        seen = [self._observation(frame, labels) for frame in episode.frames()]
        stamps, images, masks, joints = map(np.array, zip(*seen, strict=True))
        rows = episode_rows(episode, stamps, self.robot, self.timing, self.trimming)
        position = np.arange(len(rows.frames))
        return {
            "images": images[rows.frames],
            "masks": masks[rows.frames],
            "joints": joints[rows.frames].astype(np.float32),
            **_kinematic_columns(kinematics, joints[rows.frames]),
            "future": rows.future.astype(np.float32),
            "remaining_s": rows.remaining_s.astype(np.float32),
            "position": position,
            "is_start": (position == 0) & (CORRECTION not in episode.bag.notes),
        }

    def _observation(self, frame: Frame, labels: EpisodeMasks | None) -> tuple[Any, ...]:
        def label(camera: str, name: str) -> Pixels:
            assert labels is not None
            return self.robot.framed(camera, labels.at(camera, frame.image_stamps[camera], name))

        cameras, canvas = list(self.robot.cameras), self.canvas
        masks = np.empty((len(self.objects), len(cameras), *canvas.shape), np.uint8)
        for index, name in enumerate(self.objects):
            masks[index] = stack_views({c: label(c, name) for c in cameras}, cameras, canvas)
        pictures = frame.framed(self.robot).images
        for camera in cameras if self.is_inpainted else ():
            pictures[camera] = inpainted(pictures[camera], label(camera, DEMONSTRATOR), canvas)
        images = stack_views(pictures, cameras, canvas)
        return frame.stamp, images, masks, frame.joints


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


def _whole_layout(index: Path) -> Layout | None:
    """None if any of the cache is missing or cut short."""
    try:
        layout: Layout = json.loads(index.read_bytes())
        for name, (dtype, shape) in layout.items():
            if index.with_name(name).stat().st_size != np.dtype(dtype).itemsize * math.prod(shape):
                return None
    except (OSError, ValueError):
        return None
    return layout


def _column(path: Path, dtype: str, shape: list[int]) -> Any:
    if np.dtype(dtype) == np.uint8:
        return Pictures(path, tuple(shape))
    return np.memmap(path, dtype, "r", shape=tuple(shape)) if all(shape) else np.empty(shape, dtype)


def _kinematic_columns(kinematics: Kinematics | None, joints: Floats) -> dict[str, Floats]:
    columns: dict[str, Any] = dict.fromkeys(("jacobian", "fingertips"), np.empty((len(joints), 0)))
    columns["tool"] = [tool_features(kinematics, row) for row in joints]
    if kinematics is not None:
        points = kinematics.outer_points(joints)
        tips = points[:, 1:] if points.shape[1] > 1 else points
        columns["jacobian"] = [kinematics.jacobian(row) for row in joints]
        columns["fingertips"] = tips.mean(axis=1) - points[:, 0]
    return {name: np.array(column, np.float32) for name, column in columns.items()}
