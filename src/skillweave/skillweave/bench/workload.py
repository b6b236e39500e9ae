"""What the benchmarks of data and training work on: the task's first sub-task, by itself."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from skillweave.project import Project, load_preset
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.training.dataset import DatasetSource, canvas_for

# A child's resource usage would start from the peak of this process.
WITH_PEAK_MEMORY = """
import atexit, pathlib, skillweave.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
skillweave.cli.main()
"""


@dataclass(frozen=True)
class Cost:
    """`gigabytes` is the peak of its resident memory."""

    seconds: float
    gigabytes: float


def first_subtask(project: Project, data: Path) -> Project:
    data.mkdir()
    task = project.task.model_copy(update={"subtasks": project.task.subtasks[:1]})
    (data / "task.yaml").write_text(task.model_dump_json())
    return Project.open(str(data / "task.yaml"), data)


def source_of(project: Project, objects: list[str]) -> DatasetSource:
    preset, name = load_preset("cpu"), project.task.subtasks[0].name
    canvas = canvas_for(project.episodes()[0], project.robot, preset.image_size)
    return DatasetSource(project.folder, name, project.robot, objects, canvas, preset.timing)


def run_on(project: Project, command: str, *arguments: object) -> Cost:
    data = f"--data={project.folder.root.parent}"
    return run(*command.split(), project.task_file, data, *arguments)


def run(*arguments: object) -> Cost:
    """Run a command as a user does. The memory is that of its main process."""
    words = ["skillweave", *map(str, arguments)]
    began = time.perf_counter()
    command = [sys.executable, "-c", WITH_PEAK_MEMORY, *words[1:]]
    result = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if result.returncode:
        raise SkillWeaveError(f"`{' '.join(words)}` failed:\n{result.stderr[-1000:]}")
    return Cost(seconds, int(result.stdout.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e9)
