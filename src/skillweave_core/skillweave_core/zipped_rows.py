"""An array in an .npz file that may be too large to unpack at once."""

import math
import weakref
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from skillweave_core.arrays import Pixels

WINDOW_BYTES = 2**27  # enough for a usual episode's masks, whose checksum is then seen before use


class ZippedRows:
    """Rows of bytes. Ask for them in rising order: going back a window unpacks from the start."""

    def __init__(self, path: Path, key: str) -> None:
        with zipfile.ZipFile(path) as archive:
            self._file = archive.open(f"{key}.npy")  # it keeps the archive's file open
        weakref.finalize(self, self._file.close)
        npy.read_magic(self._file)
        (_, *self._shape), is_fortran, dtype = npy.read_array_header_1_0(self._file)
        if is_fortran or dtype != np.uint8:
            raise ValueError(f"{key} is not rows of bytes")
        self._start, self._row_bytes = self._file.tell(), math.prod(self._shape)
        self._window_rows = max(1, WINDOW_BYTES // self._row_bytes)
        self._number, self._window = -1, np.empty(0, np.uint8)

    def __getitem__(self, row: int) -> Pixels:
        number, within = divmod(row, self._window_rows)
        if number != self._number:
            size = self._window_rows * self._row_bytes
            self._file.seek(self._start + number * size)
            self._window = np.frombuffer(self._file.read(size), np.uint8).reshape(-1, *self._shape)
            self._number = number
        return np.asarray(self._window[within])
