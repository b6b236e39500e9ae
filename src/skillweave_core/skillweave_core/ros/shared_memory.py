"""Fast DDS's files in /dev/shm, of which a node that is killed leaves 17 MB behind."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

NEWBORN_S = 10.0  # a segment's lock file is made before it is locked


def remove_dead_segments(folder: Path = Path("/dev/shm")) -> None:
    """A segment's owner holds its lock for as long as it lives."""
    for lock in folder.glob(f"fastrtps_{'[0-9a-f]' * 16}_el"):
        with suppress(OSError), lock.open() as file:  # such as one in use, or another user's
            if time.time() - lock.stat().st_mtime > NEWBORN_S:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
                lock.unlink()
