"""An episode's object masks: a derived file beside the bag."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged

FORMAT_VERSION = 1
SAME_STAMP_S = 1e-4

# A camera, the stamp of its image in seconds, and (objects, height, width), non-zero on the object.
LabelledImage = tuple[str, float, Pixels]


def write_masks(
    path: Path, episode: str, objects: list[str], labelled: Iterable[LabelledImage]
) -> None:
    """`episode` is the identity of the bag that was labelled."""
    columns: dict[str, list[object]] = {}
    widths = {}
    for camera, stamp, masks in labelled:
        columns.setdefault(f"{camera}.stamps", []).append(stamp)
        columns.setdefault(f"{camera}.bits", []).append(np.packbits(masks, axis=-1))
        widths[f"{camera}.width"] = masks.shape[-1]
    content = {
        "format_version": FORMAT_VERSION,
        "episode": episode,
        "objects": objects,
        **columns,
        **widths,
    }
    with staged(path) as draft:
        np.savez_compressed(
            draft, allow_pickle=False, **{k: np.array(v) for k, v in content.items()}
        )


class EpisodeMasks:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with np.load(path) as file:
                self._arrays = dict(file)
            version = self._arrays["format_version"]
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
            raise self._unusable(f"cannot be read ({error})") from error
        if version > FORMAT_VERSION:
            raise SkillWeaveError(f"{path} has the newer format {version}. Upgrade SkillWeave.")
        self.episode = str(self._arrays.get("episode"))
        self.objects: list[str] = self._arrays["objects"].tolist()

    def at(self, camera: str, stamp: float, object_name: str) -> Pixels:
        """The mask of the image with this stamp: (height, width), 0 or 255."""
        stamps = self._arrays.get(f"{camera}.stamps", np.empty(0))
        index = np.searchsorted(stamps, stamp - SAME_STAMP_S)
        found = index < len(stamps) and stamps[index] <= stamp + SAME_STAMP_S
        if not found or object_name not in self.objects:
            raise self._unusable(f"has no {object_name} mask for the {camera} image at {stamp:.3f}")
        bits = self._arrays[f"{camera}.bits"][index, self.objects.index(object_name)]
        return np.unpackbits(bits, axis=-1, count=int(self._arrays[f"{camera}.width"])) * np.uint8(
            255
        )

    def _unusable(self, problem: str) -> SkillWeaveError:
        return SkillWeaveError(f"{self._path} {problem}. Run `skillweave label` to make it again.")
