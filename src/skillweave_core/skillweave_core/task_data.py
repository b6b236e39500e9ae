"""A task with its robot and its episodes: what collecting, labelling and training work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask, Task


@dataclass(frozen=True)
class TaskData:
    task: Task
    robot: Robot
    folder: TaskFolder

    def subtasks(self, names: Sequence[str] | None) -> list[Subtask]:
        """These, or else all that are taught here."""
        named = [self.task.subtask(name) for name in dict.fromkeys(names or ())]
        chosen = named or [s for s in self.task.subtasks if s.is_taught] or self.task.subtasks
        if untaught := [s.name for s in chosen if not s.is_taught]:
            raise SkillWeaveError(
                f"{untaught[0]} is a move or a borrowed skill, and takes no demonstrations or "
                "training. Teach a skill in the task that it comes from."
            )
        return [*chosen]

    def episodes(self, subtasks: Sequence[Subtask] = ()) -> list[Path]:
        """Those in use, of these sub-tasks or else of all. There is at least one."""
        chosen = subtasks or self.task.subtasks
        if not (episodes := [path for s in chosen for path in self.folder.episodes(s.name)]):
            raise SkillWeaveError(f"{self.folder.root} has no episodes. Run `skillweave collect`.")
        return episodes
