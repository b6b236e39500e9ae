"""What people wait for with a real lab's task: 300 episodes of 20 s, from two 640 x 480 cameras."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from skillweave.bench.rows import Row
from skillweave.bench.takes import EPISODE_S, lab_task, repeat_episode
from skillweave.bench.workload import Cost, run
from skillweave.console.review import Review
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name

EPISODES, REVIEWED_S, LONGEST_S = 300, 60, 600
FIRST_STEP = b"train masks"  # the title of the first progress bar that counts steps
POLL_S = 0.1


def lab_rows(scratch: Path, episodes: int = EPISODES) -> Iterator[Row]:
    yield from _whole_task(lab_task(scratch / "lab", EPISODE_S), episodes)
    yield _review(lab_task(scratch / "lab_review", REVIEWED_S))
    longest = lab_task(scratch / "lab_longest", LONGEST_S, EPISODE_S)
    cost = _until_first_step(longest, "--preset=paper")
    notes = f"Of all processes, until the `paper` preset's first step, after {cost.seconds:.0f} s."
    yield Row.of_cost("memory for a 10-minute take", cost.gigabytes, 2, "GB", notes)


def _whole_task(project: Project, count: int) -> Iterator[Row]:
    repeat_episode(project, count)
    folder = project.folder
    stored, share = _gigabytes(folder.root), count / EPISODES
    notes = f"{count} links to one episode, so no time goes into waiting for the disk."
    for name, limit_s in ("inspect", 60 * share), ("inspect again", 2):
        yield Row.of_cost(name, run("inspect", folder.root).seconds, limit_s, "s", notes)
    seconds = _until_first_step(project).seconds
    yield Row.of_cost("labels to the first step", seconds, 180 * share, "s", notes)
    folder.exclude(project.episodes()[0], "For the benchmark.")
    yield Row.of_cost(
        "the same, less one episode", _until_first_step(project).seconds, 5, "s", notes
    )
    notes = f"Episodes and masks. Training's cache adds {_gigabytes(folder.cache):.1f} GB."
    yield Row.of_cost("disk", stored, 25 * share, "GB", notes)
    shutil.rmtree(folder.cache)


def _review(project: Project) -> Row:
    review = Review(project.task, project.robot, project.folder, is_locked=False)
    name, began = episode_name(project.episodes()[0]), time.perf_counter()
    next(review.preview(name))
    playing = time.perf_counter() - began
    review.video(name)
    notes = (
        f"Its video, in which one can seek, takes {time.perf_counter() - began - playing:.0f} s."
    )
    return Row.of_cost(f"until {REVIEWED_S} s play in Review", playing, 1, "s", notes)


def _until_first_step(project: Project, *options: str) -> Cost:
    command = [sys.executable, "-m", "skillweave", "train", str(project.task_file), *options]
    command.append(f"--data={project.folder.root.parent}")
    began, peak = time.perf_counter(), 0
    with (
        tempfile.NamedTemporaryFile(dir=project.folder.root.parent) as log,
        psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as training,
    ):
        try:
            while FIRST_STEP not in (said := Path(log.name).read_bytes()):
                if training.poll() is not None:
                    raise SkillWeaveError(f"Training failed:\n{said.decode()[-1000:]}")
                with suppress(psutil.NoSuchProcess):  # a worker has just ended
                    processes = training, *training.children()
                    peak = max(peak, sum(each.memory_info().rss for each in processes))
                time.sleep(POLL_S)
        finally:
            with suppress(psutil.NoSuchProcess):
                training.kill()
    return Cost(time.perf_counter() - began, peak / 1e9)


def _gigabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e9
