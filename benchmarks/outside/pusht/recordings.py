"""The human demonstrations of Push-T, from the Zarr folder published with Diffusion Policy."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import zarr
from outside.experiment import digest
from outside.pusht.pusht_env import METRES

from skillweave import SkillWeaveError

# RGB. The block is slate grey, the pusher blue, the goal green and the rest nearly white.
DARKEST, LIGHTEST = (100, 115, 130), (175, 195, 205)
ARRAYS = ("data/img", "data/state", "data/action", "meta/episode_ends")


class Recordings:
    def __init__(self, folder: Path) -> None:
        group = zarr.open_group(folder, mode="r")
        self._images, *small = (group[name] for name in ARRAYS)
        self._states, self._actions, ends = (array[:] for array in small)
        self._bounds = [0, *ends.tolist()]
        self.count = len(ends)
        self.digest = digest([self._actions.tobytes(), ends.tobytes()])

    def steps(self, index: int) -> Iterator[dict]:
        rows = slice(*self._bounds[index : index + 2])
        joints = METRES * self._states[rows, :2].astype(float)
        # The target in force at a step is the action chosen at the step before.
        commands = np.vstack([joints[0], METRES * self._actions[rows][:-1]])
        for image, *motion in zip(self._images[rows], joints, commands, strict=True):
            image = image.astype(np.uint8)
            yield {
                "images": {"top": image},
                "joints": motion[0],
                "commands": motion[1],
                "masks": {"block": {"top": cv2.inRange(image, DARKEST, LIGHTEST)}},
            }


@contextmanager
def open_recordings(path: Path) -> Iterator[Recordings]:
    """`path` is the Zarr folder, or a tar archive of it."""
    with tempfile.TemporaryDirectory() as unpacked:
        try:
            if path.is_file():
                with tarfile.open(path) as archive:
                    archive.extractall(unpacked, filter="data")
            recordings = Recordings(next(Path(unpacked).rglob("*.zarr"), path))
        except (OSError, KeyError, ValueError, tarfile.TarError) as error:
            raise SkillWeaveError(
                f"{path} is not Push-T's data: {error}\n"
                "Give the folder pusht_cchi_v7_replay.zarr, or a tar archive of it."
            ) from error
        yield recordings
