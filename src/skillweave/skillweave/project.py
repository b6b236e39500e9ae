"""Finding what a command names: the task, its robot, its data and its policies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from skillweave_core.bags import open_bag
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.messages import TRUE_STATE_TOPIC
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml
from skillweave_core.task import Subtask, load_task_file
from skillweave_core.task_data import TaskData
from skillweave_policy.preset import Preset
from skillweave_policy.preset.files import read_preset
from skillweave_policy.training_runs import BUNDLED, TrainingRuns

SHIPPED = Path(__file__).parent


@dataclass(frozen=True)
class Project(TaskData):
    """A task with its robot and its data folder, and the files that describe the first two."""

    task_file: Path
    robot_file: Path

    @classmethod
    def open(cls, task_name: str, data: Path) -> "Project":
        """`task_name` is a shipped task or the path of a task file."""
        task_file = find_config("tasks", task_name)
        task = load_task_file(task_file)
        robot_file = find_config("robots", task.robot, relative_to=task_file.parent)
        folder = TaskFolder(data.expanduser().resolve() / task.name)
        return cls(task, load_yaml(robot_file, Robot), folder, task_file, robot_file)

    def narrowed(self, names: Sequence[str]) -> Self:
        """With these sub-tasks alone, in the task's order. Without any, all stay."""
        chosen = [self.task.subtask(name) for name in names] or self.task.subtasks
        return self.with_subtasks([each for each in self.task.subtasks if each in chosen])

    def with_subtasks(self, subtasks: Sequence[Subtask]) -> Self:
        return replace(self, task=self.task.model_copy(update={"subtasks": tuple(subtasks)}))

    def require_episodes_from(self, twin: bool) -> None:
        """Before recording, so that a rehearsal and the real thing are not trained together."""
        for subtask in self.task.subtasks:
            for episode in self.folder.episodes(subtask.name)[-1:]:
                with open_bag(episode) as bag:
                    if (TRUE_STATE_TOPIC in bag.topics) != twin:
                        raise SkillWeaveError(
                            f"{episode} is {'not ' * twin}from the twin, unlike what would now be "
                            "recorded. Give the task another name, or use another --data."
                        )

    def preset(self, name: str | Path | None, overrides: Mapping[str, object] | None) -> Preset:
        """Without a name, the one in the task's data folder, or else the task file's."""
        if not name and (own := self.folder.preset_file).exists():
            name = own
        name = name or find_config("presets", self.task.preset, relative_to=self.task_file.parent)
        return load_preset(str(name), overrides)

    def policies(self, bundled: bool) -> Path:
        return self.find_policies(BUNDLED if bundled else None)

    def find_policies(self, which: str | Path | None) -> Path:
        """The folder with a skill for each sub-task. See `skills_folder`."""
        bundled, folder = self.skills_folder(BUNDLED), self.skills_folder(which)
        needed = [subtask.name for subtask in self.task.subtasks if subtask.needs_training]
        if missing := [name for name in needed if not (folder / name).is_dir()]:
            has_bundled = bundled.is_dir() and folder != bundled
            raise SkillWeaveError(
                f"{folder} has no policy for {', '.join(missing)}. Run `skillweave pipeline` on "
                f"this task{', or use the bundled policies with --bundled' if has_bundled else ''}."
            )
        return folder.resolve()

    def skills_folder(self, which: str | Path | None) -> Path:
        """`which` is "bundled", a training run's name, a path, or None for the skills in use."""
        if which == BUNDLED:
            return SHIPPED / "policies" / self.task.name
        folder, runs = Path(which or self.folder.policies).expanduser(), TrainingRuns(self.folder)
        if isinstance(which, str) and which in runs.names():
            if folder.is_dir() and folder.resolve() != runs.path(which).resolve():
                raise SkillWeaveError(
                    f"{which} is both a training run and a folder. Give ./{which} for the folder, "
                    f"or {runs.path(which)} for the run."
                )
            return runs.path(which)
        if folder != self.folder.policies and not folder.is_dir():
            known = f", or one of the training runs {', '.join(runs.names())}" * bool(runs.names())
            raise SkillWeaveError(
                f"There is no folder {folder}. Name one that holds skills{known}."
            )
        return folder


def load_robot(name: str) -> Robot:
    return load_yaml(find_config("robots", name), Robot)


def load_preset(name: str, overrides: Mapping[str, object] | None = None) -> Preset:
    return read_preset(name, partial(find_config, "presets"), overrides or {})


def shipped(kind: str) -> dict[str, Path]:
    """The files of `config/<kind>`, by name."""
    return {path.stem: path for path in sorted((SHIPPED / "config" / kind).glob("*.yaml"))}


def find_config(kind: str, name: str, relative_to: Path = Path()) -> Path:
    """A shipped file of `config/<kind>` by its name, or the user's own by its path."""
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        return (relative_to / Path(name).expanduser()).resolve()
    if name.lower() not in shipped(kind):
        raise SkillWeaveError(
            f"{name!r} is not among the shipped {kind}: {', '.join(shipped(kind))}. "
            "Choose one of them, or give the path of a .yaml file."
        )
    return shipped(kind)[name.lower()].resolve()
