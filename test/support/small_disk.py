"""Run inside private namespaces: writing to a mount point, at every degree of fullness."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

from made_up_task import made_up_task, steps
from skillweave_collect.lerobot.export import export_lerobot
from skillweave_collect.steps import write_episode

PAGE, PAGES = 4096, 128


def until_it_fits(disk, write):
    """Each try has one more page. Every failure names the disk, and leaves no half of a file."""
    for free in range(PAGES):
        (disk / "lost+found/filler").write_bytes(bytes(PAGE * (PAGES - free)))
        try:
            write()
        except OSError as error:
            assert error.errno == errno.ENOSPC and str(disk) in str(error), error
            left = {path.name for path in disk.rglob("*") if path.is_file()}
            assert left <= {"filler", ".lock"}, left
        else:
            assert free > 2
            return
    raise AssertionError("It never fitted.")


def main():
    (disk := Path(sys.argv[1], "disk")).mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={PAGE * PAGES}", "x", disk], check=True)
    (disk / "lost+found").mkdir()
    on_disk, elsewhere = made_up_task(disk), made_up_task(disk.parent)
    until_it_fits(disk, lambda: write_episode(on_disk, "push", steps(4)))
    shutil.move(on_disk.folder.root, elsewhere.folder.root)
    until_it_fits(disk, lambda: export_lerobot(elsewhere, elsewhere.subtasks(None), disk))
    assert (disk / "meta/info.json").exists()


if __name__ == "__main__":
    main()
