"""Opening a task, reading its demonstrations, and training on them."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from skillweave import DATA_VARIABLE, DEFAULT_DATA
from skillweave.labelling import Labeller
from skillweave.project import Project
from skillweave_collect.labelled_frames import read_labelled_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_core.frames import Frame
from skillweave_policy.devices import choose_device
from skillweave_policy.training_runs import TrainingRuns


def load_task(name: str | Path, data: str | Path | None = None) -> Project:
    """A shipped task by its name, or a task file, with its robot and its data folder.

    `data` holds a folder for each task. By default it is SKILLWEAVE_DATA, or ./skillweave_data.
    """
    return Project.open(str(name), Path(data or os.environ.get(DATA_VARIABLE) or DEFAULT_DATA))


def read_episode(task: Project, episode: str | Path) -> Iterator[Frame]:
    """The frames of an episode, by its path or by a name such as `reach/episode_00000`.

    They are aligned in time as for training, and have masks if the episode is labelled. The
    pictures are whole, whatever the robot file's `framing`.
    """
    path = Path(episode) if Path(episode).exists() else task.folder.find(str(episode))
    return read_labelled_frames(task, path)


def train(
    task: Project,
    preset: str | Path | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    subtasks: Sequence[str] = (),
    seed: int = 0,
    force: bool = False,
    device: str | None = None,
    name: str | None = None,
    start_from: str | Path | None = None,
) -> Path:
    """Train the skills that are missing or out of date, and return the folder that holds them.

    The preset defaults to a `preset.yaml` in the task's data folder, or else the task file's.
    `overrides` change single keys of it, as in `{"timing.committed_ticks": 2}`. With `force`, all
    skills are trained again. `device` is auto, cpu or cuda, and holds for the whole process.
    The result is also kept as a training run, under `name` or a number. The policies begin with
    the weights of `start_from`, which is a run or a folder of skills.
    """
    require_extras("Training", "train")
    settings, chosen = task.preset(preset, overrides), task.subtasks(subtasks)
    task = task.with_subtasks(task.subtasks(None))
    runs, start = TrainingRuns(task.folder), task.skills_folder(start_from) if start_from else None
    if name is not None:
        runs.require_free(name)
    if device is not None:
        choose_device(device)
    if task.task.masked_objects and (due := Labeller(task).due()):
        outdated = f"The masks of {len(due)} episodes are missing or older than their prompts."
        raise SkillWeaveError(f"{outdated} Run `skillweave label`.")
    from skillweave.report.training_page import PAGE_FILE, write_training_page
    from skillweave.trials.learning import learn_from_verdicts
    from skillweave_policy.training import distributed  # torch takes seconds to import
    from skillweave_policy.training.task import TaskTrainer

    with distributed.joined(), task.folder.locked() if distributed.is_leader() else nullcontext():
        TaskTrainer(task.task, task.robot, task.folder, settings, seed, force, start).train(chosen)
        if distributed.is_leader() and task.folder.policies.exists():
            learn_from_verdicts(task)
            kept = runs.save(name, str(start_from) if start_from else None)
            if not (page := runs.path(kept) / PAGE_FILE).exists():
                names = [subtask.name for subtask in task.task.subtasks]
                write_training_page(page.parent, task.task.name, names, task.robot)
            print(f"Training run: {kept}\nIts page: {page}", file=sys.stderr)
    return task.folder.policies
