"""Run inside private namespaces: a sitting on a small disk, which fills up in mid-take."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from graph_client import client_of
from sittings import Sitting, sitting_graph
from skillweave_core.episode import read_frames


def fill(disk):
    with (disk / "filler").open("ab") as filler:
        while free := shutil.disk_usage(disk).free:
            with suppress(OSError):  # the recorder has written meanwhile
                os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), free)


def main():
    disk = Path(sys.argv[1])
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400M", "tmpfs", disk], check=True)
    project, nodes = sitting_graph(disk)
    with client_of(project.robot, nodes) as client:
        sitting = Sitting(client, project)
        sitting.begin()
        assert sitting.save().code == 0
        sitting.begin()
        fill(disk)
        client.until(lambda: not client.recorder.recording)
        assert "space" in client.recorder.message, client.recorder.message
        assert "disk" in client.record("START").message
        (disk / "filler").unlink()
        sitting.begin()
        assert sitting.save().code == 0
    lengths = [len(list(read_frames(episode, project.robot))) for episode in project.episodes()]
    assert len(lengths) == 2 and min(lengths) > 15

    fill(disk)
    demo = [sys.executable, "-m", "skillweave", "demo", "--data", disk]
    errors = subprocess.run(demo, capture_output=True, text=True).stderr
    assert "No space left" in errors and "Traceback" not in errors, errors


if __name__ == "__main__":
    main()
