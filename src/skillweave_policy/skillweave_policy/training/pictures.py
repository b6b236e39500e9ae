"""Images or masks that stay on the disk, so that they never add up in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Pixels


@dataclass(frozen=True)
class Pictures:
    """It is indexed as an array of bytes is. `places` (n, 2) are each row's file and its number."""

    files: Sequence[Path]
    places: NDArray[np.int64]
    row_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.places), *self.row_shape

    def __getitem__(self, index: Any) -> Pixels:
        rows, *within = index if isinstance(index, tuple) else (index,)
        places, size = self.places[rows], math.prod(self.row_shape)
        found = np.empty((places.size // 2, size), np.uint8)
        for row, (file, number) in zip(found, places.reshape(-1, 2).tolist(), strict=True):
            row[:] = np.fromfile(self.files[file], np.uint8, size, offset=number * size)
        every = slice(None) if isinstance(rows, slice) else np.arange(len(found))
        found = found.reshape(len(found), *self.row_shape)
        return np.asarray(found[0 if places.ndim == 1 else every, *within])

    def part(self, rows: range) -> Self:
        return replace(self, places=self.places[rows.start : rows.stop])
