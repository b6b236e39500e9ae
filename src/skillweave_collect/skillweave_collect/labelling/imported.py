"""Masks that were made elsewhere."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillweave_collect.labelling.episodes import store_masks
from skillweave_core.arrays import Pixels
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name
from skillweave_core.frames import Frame
from skillweave_core.mask_record import Recipe, Segmenter
from skillweave_core.masks import LabelledImage
from skillweave_core.task_data import TaskData

IMPORTED = Recipe(segmenter=Segmenter.IMPORTED)

# By object and then camera: (height, width), non-zero on the object.
FrameMasks = Mapping[str, Mapping[str, ArrayLike]]


def add_masks(data: TaskData, episode: Path | str, masks: Iterable[FrameMasks]) -> Path:
    """Give an episode these masks in place of any that it has, and return their file.

    `episode` is its path, or a name such as reach/episode_00000. `masks` has an entry for each of
    its frames, as `read_frames` gives them, with every object of the task in every camera. A mask
    may be smaller or larger than its picture, in the same proportions.
    """
    path = data.folder.find(episode_name(Path(episode)))
    if Path(episode).exists() and not path.samefile(episode):
        raise SkillWeaveError(f"{episode} is not in {data.folder.root}. Give one of its episodes.")
    with data.folder.locked():
        store_masks(data, path, _paired(data, path, masks), IMPORTED)
    return data.folder.masks(path)


def _paired(data: TaskData, episode: Path, masks: Iterable[FrameMasks]) -> Iterator[LabelledImage]:
    checker, frames = MaskChecker(data), read_frames(episode, data.robot, checked=False)
    for index, (frame, entry) in enumerate(zip_longest(frames, masks)):
        if frame is None or entry is None:
            count = index + (frame is not None) + sum(1 for _ in frames)
            given = "more" if frame is None else f"only {index}"
            raise SkillWeaveError(
                f"{episode} has {count} frames, but there are masks for {given}. Give one entry "
                "for each frame."
            )
        yield from checker.labelled(frame, entry, f"Frame {index} of {episode_name(episode)}")


class MaskChecker:
    """Takes one episode's masks, frame by frame."""

    def __init__(self, data: TaskData) -> None:
        self._objects, self._cameras = data.task.labelled_objects, list(data.robot.cameras)
        self._sizes: dict[str, tuple[int, ...]] = {}
        self._stamps: dict[str, float] = {}
        if not self._objects:
            raise SkillWeaveError(f"The task {data.task.name} has no object to mask. Name one.")

    def labelled(self, frame: Frame, masks: FrameMasks, where: str) -> Iterator[LabelledImage]:
        """`where` begins any error's sentence."""
        require_keys(masks, self._objects, f"{where}: the masks")
        for name in self._objects:
            require_keys(masks[name], self._cameras, f"{where}: the masks of the {name}")
        for camera, image in frame.images.items():
            stack = [
                self._checked(masks[name][camera], camera, image, f"{where}: the {name}'s mask")
                for name in self._objects
            ]
            # A slow camera's picture serves several frames.
            if (stamp := frame.image_stamps[camera]) != self._stamps.get(camera):
                self._stamps[camera] = stamp
                yield camera, stamp, np.array(stack)

    def _checked(self, given: ArrayLike, camera: str, image: Pixels, what: str) -> Pixels:
        mask, (height, width) = as_numbers(given, what), image.shape[:2]
        # Scaling may round either side by a pixel.
        fits = mask.ndim == 2 and min(mask.shape) > 1
        if not fits or abs(mask.shape[0] * width - mask.shape[1] * height) > max(height, width):
            raise SkillWeaveError(
                f"{what} has the shape {mask.shape}. Give it that of the {camera} picture, "
                f"{(height, width)}, or the same proportions."
            )
        if mask.shape != (size := self._sizes.setdefault(camera, mask.shape)):
            raise SkillWeaveError(f"{what} is {mask.shape}, unlike the first's {size}. Keep one.")
        return np.asarray(mask != 0, np.uint8)


def require_keys(given: object, wanted: list[str], what: str) -> None:
    if not isinstance(given, Mapping) or set(given) != set(wanted):
        found = list(given) if isinstance(given, Mapping) else f"a {type(given).__name__}"
        raise SkillWeaveError(f"{what} must be a mapping with the keys {wanted}, not {found}.")


def as_numbers(given: ArrayLike, what: str) -> np.ndarray[Any, Any]:
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.isfinite(array).all()):
            return array
    except ValueError:  # its rows differ in length
        pass
    raise SkillWeaveError(f"{what} must be an array of finite numbers.")
