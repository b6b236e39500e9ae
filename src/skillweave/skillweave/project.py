"""Finding what a command names: the task, its robot, its data and its policies."""

import sys
from dataclasses import dataclass
from pathlib import Path

from skillweave_core.bags import open_bag
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import MASK_PREDICTOR, TaskFolder
from skillweave_core.messages import TRUE_STATE_TOPIC
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml
from skillweave_core.task import load_task_file
from skillweave_core.task_data import TaskData
from skillweave_policy.cards import MaskPredictorCard, PolicyCard
from skillweave_policy.preset import Preset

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

    def policies(self, bundled: bool) -> Path:
        """The folder that holds a policy for each sub-task."""
        folder = SHIPPED / "policies" / self.task.name if bundled else self.folder.policies
        missing = [s.name for s in self.task.subtasks if not (folder / s.name).is_dir()]
        if missing:
            has_bundled = (SHIPPED / "policies" / self.task.name).is_dir() and not bundled
            raise SkillWeaveError(
                f"{folder} has no policy for {', '.join(missing)}. Run `skillweave pipeline` on "
                f"this task{', or use the bundled policies with --bundled' if has_bundled else ''}."
            )
        cards = [PolicyCard.load_for(s, folder, self.robot) for s in self.task.subtasks]
        for card in (card for card in cards if card.mask_predictor):
            predictor = MaskPredictorCard.load(folder / MASK_PREDICTOR, self.robot)
            if card.mask_predictor != predictor.fingerprint:
                advice = "Run `skillweave train` to bring it up to date."
                print(f"{card.subtask} is older than the mask predictor. {advice}", file=sys.stderr)
        return folder.resolve()


def load_robot(name: str) -> Robot:
    return load_yaml(find_config("robots", name), Robot)


def load_preset(name: str) -> Preset:
    return load_yaml(find_config("presets", name), Preset)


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
