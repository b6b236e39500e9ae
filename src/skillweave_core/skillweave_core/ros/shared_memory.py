"""Fast DDS's files in /dev/shm, of which a node that is killed leaves 17 MB behind."""

import fcntl
import re
import time
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")
SEGMENT = re.compile(r"fastrtps_(port\d+|[0-9a-f]{16})")
NEWBORN_S = 10.0  # a segment is made before it is locked


def remove_dead_files() -> None:
    """A segment's owners hold its locks for as long as they live."""
    for name in {found[0] for path in FOLDER.iterdir() if (found := SEGMENT.search(path.name))}:
        locks = [FOLDER / f"{name}_el", FOLDER / f"{name}_sl"]
        with suppress(OSError):  # such as one in use, or another user's
            files = [*filter(Path.exists, [FOLDER / name, FOLDER / f"sem.{name}_mutex", *locks])]
            if all(time.time() - path.stat().st_mtime > NEWBORN_S for path in files):
                for lock in set(locks) & set(files):
                    with lock.open() as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in files:
                    path.unlink()
