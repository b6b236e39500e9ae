"""Offline mask labelling, whichever segmenter does it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.masks import EpisodeMasks, LabelledImage, write_masks
from skillweave_core.task import Task

# Given an episode and the objects to find, labels each of its images.
Segmenter = Callable[[Path, list[str]], Iterable[LabelledImage]]


def unlabelled_episodes(task: Task, folder: TaskFolder) -> list[Path]:
    """Those whose masks are missing, damaged, older than the bag or short of an object."""
    episodes = [episode for subtask in task.subtasks for episode in folder.episodes(subtask.name)]
    if not episodes:
        raise SkillWeaveError(f"{folder.root} has no episodes. Run `skillweave collect` first.")
    return [episode for episode in episodes if not _is_labelled(episode, task, folder)]


def label_episode(episode: Path, task: Task, folder: TaskFolder, segmenter: Segmenter) -> None:
    """Every object is labelled in every episode, as one mask predictor serves the whole task."""
    write_masks(folder.masks(episode), task.objects, segmenter(episode, task.objects))


def _is_labelled(episode: Path, task: Task, folder: TaskFolder) -> bool:
    path = folder.masks(episode)
    try:
        objects = EpisodeMasks(path).objects
    except SkillWeaveError:
        return False
    return set(task.objects) <= set(objects) and path.stat().st_mtime >= episode.stat().st_mtime
