"""What `inspect` and training both say of a sub-task's episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillweave_core.bags import is_bag
from skillweave_core.episode import Episode, unfit
from skillweave_core.peers import compare
from skillweave_core.robot import Robot
from skillweave_core.survey import Survey
from skillweave_core.task_data import TaskData
from skillweave_core.traits import Traits

# Notes and settings, and what SQLite keeps beside a database.
NO_RECORDINGS = (".yaml", ".yml", ".json", ".txt", ".md", ".db3-wal", ".db3-shm", ".ini", ".db")
MAX_NAMED, MAX_WARNINGS = 3, 8
NEVER_MOVES = (
    "Its commands never move. If the robot was led by hand, set `joint_commands: measured` in the "
    "topic map."
)


@dataclass(frozen=True)
class Findings:
    """What is kept of an episode's survey, for when all its fellows have been read."""

    warnings: list[str]
    traits: Traits


def faults_for_training(survey: Survey) -> list[str]:
    if survey.faults or not survey.is_motionless:
        return survey.faults
    return [NEVER_MOVES]


def require_fit(episode: Episode) -> Findings:
    survey = episode.survey
    if faults := faults_for_training(survey):
        raise unfit(episode.bag.path, faults)
    return Findings(survey.warnings, survey.traits)


def require_alike(findings: Sequence[Findings], robot: Robot) -> list[str]:
    """Refuse an episode that contradicts the others. Return the warnings, each said once."""
    said = [(found.traits.path, words) for found in findings for words in found.warnings]
    for episode, words, is_fault in compare([found.traits for found in findings], robot):
        if is_fault:
            raise unfit(episode, [words])
        said.append((episode, words))
    episodes: dict[str, list[str]] = {}
    for episode, words in said:
        episodes.setdefault(words, []).append(f"{episode.parent.name}/{episode.name}")
    folder = findings[0].traits.path.parent
    warnings = left_out(folder) + [
        f"{_some_of(names)}: {words}" for words, names in episodes.items()
    ]
    if (more := len(warnings) - MAX_WARNINGS) > 0:
        warnings[MAX_WARNINGS:] = [f"There are {more} more: see `skillweave inspect {folder}`."]
    return warnings


def left_out(folder: Path) -> list[str]:
    """A warning if a folder of episodes holds files that may be recordings, but are not read."""
    files = [path for path in sorted(folder.glob("[!.]*")) if not (path.is_dir() or is_bag(path))]
    names = [file.name for file in files if not file.name.lower().endswith(NO_RECORDINGS)]
    words = "An episode is a ROS 2 bag's folder, or an .mcap or .db3 file."
    return [f"Left out of {folder.name}: {_some_of(names)}. {words}"] if names else []


def unknown_subtasks(data: TaskData) -> list[str]:
    """A warning if there are episodes of a sub-task that the task file does not have."""
    known = {subtask.name for subtask in data.task.subtasks}
    folders = sorted(data.folder.root.glob("episodes/[!.]*"))
    names = [f.name for f in folders if f.name not in known and (f.is_dir() or is_bag(f))]
    words = f"Episodes are read from these folders only: {', '.join(sorted(known))}."
    return [f"Left out of {data.task.name}: {_some_of(names)}. {words}"] if names else []


def _some_of(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
