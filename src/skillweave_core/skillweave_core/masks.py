"""An episode's object masks: a derived file beside the bag."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged

FORMAT_VERSION = 1
SAME_STAMP_S = 1e-4
DAMAGE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)

# A camera, the stamp of its image in seconds, and (objects, height, width), non-zero on the object.
LabelledImage = tuple[str, float, Pixels]


def write_masks(
    path: Path,
    episode: str,
    objects: list[str],
    labelled: Iterable[LabelledImage],
    recipe: str = "",
    doubts: Sequence[str] = (),
) -> None:
    """`episode` is the identity of the bag, and `recipe` names the segmenter and its settings.

    `doubts` is read once `labelled` has ended, which may add to it.
    """
    stamps: dict[str, list[float]] = {}
    content: dict[str, Any] = {}
    shapes = {}
    with staged(path) as draft, tempfile.TemporaryDirectory(dir=draft.parent) as spool:
        for camera, stamp, masks in labelled:
            bits = np.packbits(masks, axis=-1)
            with Path(spool, camera).open("ab") as file:  # so that a long episode costs no memory
                file.write(bits.tobytes())
            stamps.setdefault(camera, []).append(stamp)
            content[f"{camera}.width"], shapes[camera] = masks.shape[-1], bits.shape
        for camera, times in stamps.items():
            shape = (len(times), *shapes[camera])
            content[f"{camera}.bits"] = np.memmap(Path(spool, camera), np.uint8, "r", shape=shape)
            content[f"{camera}.stamps"] = times
        about = {"episode": episode, "objects": objects, "recipe": recipe, "doubts": list(doubts)}
        content |= {"format_version": FORMAT_VERSION, **about}
        np.savez_compressed(draft, allow_pickle=False, **content)


class EpisodeMasks:
    """The masks themselves are read when first asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._arrays: dict[str, Any] = {}
        self._load("format_version")
        if (version := self._arrays["format_version"]) > FORMAT_VERSION:
            raise SkillWeaveError(f"{path} has the newer format {version}. Upgrade SkillWeave.")
        self._load("episode", "objects", "recipe", "doubts")
        self.episode, self.recipe = str(self._arrays["episode"]), str(self._arrays["recipe"])
        self.objects: list[str] = self._arrays["objects"].tolist()
        self.doubts: list[str] = self._arrays["doubts"].tolist()

    def is_whole(self) -> bool:
        try:
            with zipfile.ZipFile(self._path) as file:
                return file.testzip() is None
        except DAMAGE:
            return False

    def stamps(self, camera: str) -> Floats:
        return np.asarray(self._load(f"{camera}.stamps")[0])

    def at(self, camera: str, stamp: float, object_name: str) -> Pixels:
        """The mask of the image with this stamp: (height, width), 0 or 255."""
        stamps, bits, width = self._load(f"{camera}.stamps", f"{camera}.bits", f"{camera}.width")
        index = np.searchsorted(stamps, stamp - SAME_STAMP_S)
        found = index < len(stamps) and stamps[index] <= stamp + SAME_STAMP_S
        if not found or object_name not in self.objects:
            raise self._unusable(f"has no {object_name} mask for the {camera} image at {stamp:.3f}")
        packed = bits[index, self.objects.index(object_name)]
        return np.unpackbits(packed, axis=-1, count=int(width)) * np.uint8(255)

    def _load(self, *keys: str) -> list[Any]:
        if missing := [key for key in keys if key not in self._arrays]:
            try:
                with np.load(self._path) as file:
                    self._arrays |= {key: file[key] for key in missing}
            except DAMAGE as error:
                raise self._unusable(f"cannot be read ({error})") from error
        return [self._arrays[key] for key in keys]

    def _unusable(self, problem: str) -> SkillWeaveError:
        return SkillWeaveError(f"{self._path} {problem}. Run `skillweave label` to make it again.")
