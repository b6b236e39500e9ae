"""One episode at the size at which it is learnt, in a folder of the cache."""

import json
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.bags import open_bag
from skillweave_core.episode import CORRECTION, Episode
from skillweave_core.files import TaskFolder, staged
from skillweave_core.fitness import Findings, require_fit
from skillweave_core.frames import Frame
from skillweave_core.kinematics import Kinematics
from skillweave_core.masks import EpisodeMasks, load_masks
from skillweave_core.robot import Robot
from skillweave_core.task import DEMONSTRATOR
from skillweave_core.traits import Traits
from skillweave_policy.canvas import Canvas
from skillweave_policy.inputs import optional_kinematics, stack_views, tool_features
from skillweave_policy.preset import Timing, Trimming
from skillweave_policy.training.episode_rows import episode_rows
from skillweave_policy.training.inpainting import inpainted

IMAGES, MASKS, COLUMNS = "images", "masks", "columns.npz"
# Pictures are decoded at this many times the canvas. At less, they come out blurrier than a
# rollout's.
OVERSAMPLING = 2


@dataclass(frozen=True)
class CachedEpisode:
    """`frames` (n,) say which of the folder's pictures each row of the `columns` shows."""

    folder: Path
    frames: NDArray[np.int64]
    columns: dict[str, NDArray[Any]]
    findings: Findings


@dataclass(frozen=True)
class EpisodeCache:
    """A `key` stands for an episode's content and these settings."""

    root: Path
    task_folder: TaskFolder
    robot: Robot
    objects: list[str]
    canvas: Canvas
    timing: Timing
    trimming: Trimming
    is_inpainted: bool

    @property
    def row_shapes(self) -> dict[str, tuple[int, ...]]:
        views = len(self.robot.cameras), *self.canvas.shape
        return {IMAGES: (*views, 3), MASKS: (len(self.objects), *views)}

    def find(self, episode: Path, key: str) -> CachedEpisode | None:
        """None if any of it is missing, stale or cut short."""
        folder = self.root / episode.name
        try:
            index = json.loads((folder / f"{key}.json").read_bytes())
            for name, shape in self.row_shapes.items():
                if (folder / name).stat().st_size != index["pictures"] * math.prod(shape):
                    return None
            with (folder / COLUMNS).open("rb") as file:
                columns = dict(np.load(file))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        findings = Findings(index["warnings"], Traits.from_json(index["traits"], episode))
        return CachedEpisode(folder, columns.pop("frames"), columns, findings)

    def write(self, episode_and_key: tuple[Path, str]) -> None:
        path, key = episode_and_key
        with open_bag(path) as bag, staged(self.root / path.name) as draft:
            episode = Episode(bag, self.robot)
            findings = require_fit(episode)
            draft.mkdir()
            stamps, joints = self._write_pictures(episode, draft)
            np.savez(draft / COLUMNS, allow_pickle=False, **self._columns(episode, stamps, joints))
            index = {"warnings": findings.warnings, "traits": findings.traits.as_json()}
            (draft / f"{key}.json").write_text(json.dumps(index | {"pictures": len(stamps)}))

    def _write_pictures(self, episode: Episode, folder: Path) -> tuple[Floats, Floats]:
        """Those of every frame, one at a time. Return the frames' stamps and joints."""
        path, labels, stamps, joints = episode.bag.path, None, [], []
        if self.objects or self.is_inpainted:
            labels = load_masks(self.task_folder.masks(path), path, self.robot)
        with (folder / IMAGES).open("wb") as images, (folder / MASKS).open("wb") as masks:
            for frame in episode.frames(least_side=OVERSAMPLING * max(self.canvas.shape)):
                for file, pictures in zip((images, masks), self._seen(frame, labels), strict=True):
                    file.write(pictures.tobytes())
                stamps.append(frame.stamp)
                joints.append(frame.joints)
        return np.array(stamps), np.array(joints)

    def _seen(self, frame: Frame, labels: EpisodeMasks | None) -> tuple[Pixels, Pixels]:
        def label(camera: str, name: str) -> Pixels:
            assert labels is not None
            return self.robot.framed(camera, labels.at(camera, frame.image_stamps[camera], name))

        cameras, canvas = list(self.robot.cameras), self.canvas
        masks = np.empty(self.row_shapes[MASKS], np.uint8)
        for index, name in enumerate(self.objects):
            masks[index] = stack_views({c: label(c, name) for c in cameras}, cameras, canvas)
        pictures = frame.framed(self.robot).images
        for camera in cameras if self.is_inpainted else ():
            pictures[camera] = inpainted(pictures[camera], label(camera, DEMONSTRATOR), canvas)
        return stack_views(pictures, cameras, canvas), masks

    def _columns(self, episode: Episode, stamps: Floats, joints: Floats) -> dict[str, NDArray[Any]]:
        """Those of a `Dataset` that are no pictures, and `frames`."""
        rows = episode_rows(episode, stamps, self.robot, self.timing, self.trimming)
        position = np.arange(len(rows.frames))
        return {
            "frames": rows.frames,
            "joints": joints[rows.frames].astype(np.float32),
            **_kinematic_columns(optional_kinematics(self.robot), joints[rows.frames]),
            "future": rows.future.astype(np.float32),
            "remaining_s": rows.remaining_s.astype(np.float32),
            "position": position,
            "is_start": (position == 0) & (CORRECTION not in episode.bag.notes),
        }


def _kinematic_columns(kinematics: Kinematics | None, joints: Floats) -> dict[str, Floats]:
    columns: dict[str, Any] = dict.fromkeys(("jacobian", "fingertips"), np.empty((len(joints), 0)))
    columns["tool"] = [tool_features(kinematics, row) for row in joints]
    if kinematics is not None:
        points = kinematics.outer_points(joints)
        tips = points[:, 1:] if points.shape[1] > 1 else points
        columns["jacobian"] = [kinematics.jacobian(row) for row in joints]
        columns["fingertips"] = tips.mean(axis=1) - points[:, 0]
    return {name: np.array(column, np.float32) for name, column in columns.items()}
