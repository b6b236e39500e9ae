"""What the benchmarks of data and training work on: the task's first sub-task, by itself."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from skillweave.project import Project, load_preset
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.training.dataset import DatasetSource


@dataclass(frozen=True)
class Cost:
    """`gigabytes` is the peak resident memory of the largest process."""

    seconds: float
    gigabytes: float


def first_subtask(project: Project, data: Path) -> Project:
    data.mkdir()
    task = project.task.model_copy(update={"subtasks": project.task.subtasks[:1]})
    (data / "task.yaml").write_text(task.model_dump_json())
    return Project.open(str(data / "task.yaml"), data)


def source_of(project: Project, objects: list[str]) -> DatasetSource:
    preset, name = load_preset("cpu"), project.task.subtasks[0].name
    settings = objects, preset.image_size, preset.timing
    return DatasetSource(project.folder, name, project.robot, *settings)


def run_on(project: Project, command: str, *arguments: object) -> Cost:
    data = f"--data={project.folder.root.parent}"
    return run(*command.split(), project.task_file, data, *arguments)


def run(*arguments: object) -> Cost:
    """Run a command as a user does."""
    words = ["skillweave", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", *words], stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            output.seek(0)
            raise SkillWeaveError(f"`{' '.join(words)}` failed:\n{output.read()[-1000:]}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9)
