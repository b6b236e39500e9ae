import zipfile

import numpy as np
import pytest

from skillweave_core import zipped_rows
from skillweave_core.zipped_rows import ZippedRows

ROWS = np.random.default_rng(0).integers(256, size=(50, 20, 30), dtype=np.uint8)


@pytest.mark.parametrize("window", [1, 600 * 7, 600 * 50, 10**6])
def test_rows_come_in_any_order_whatever_the_window(tmp_path, monkeypatch, window):
    monkeypatch.setattr(zipped_rows, "WINDOW_BYTES", window)
    np.savez_compressed(tmp_path / "file.npz", before=[1], rows=ROWS)
    rows = ZippedRows(tmp_path / "file.npz", "rows")
    for index in np.random.default_rng(window).permutation(50).tolist():
        np.testing.assert_array_equal(rows[index], ROWS[index])


def test_one_changed_bit_is_noticed(tmp_path):
    np.savez(path := tmp_path / "file.npz", rows=ROWS)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(zipfile.BadZipFile, match="CRC"):
        ZippedRows(path, "rows")[0]
