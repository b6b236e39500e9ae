"""Offline mask labelling, whichever segmenter does it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from skillweave_core.episode import episode_identity
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.masks import EpisodeMasks, LabelledImage, write_masks
from skillweave_core.task import Task

# Given an episode and the objects to find, labels each of its images.
Segmenter = Callable[[Path, list[str]], Iterable[LabelledImage]]


def unlabelled_episodes(task: Task, folder: TaskFolder) -> list[Path]:
    """Those whose masks are missing, damaged, of another bag or short of an object."""
    episodes = [episode for subtask in task.subtasks for episode in folder.episodes(subtask.name)]
    if not episodes:
        raise SkillWeaveError(f"{folder.root} has no episodes. Run `skillweave collect` first.")
    return [episode for episode in episodes if not _is_labelled(episode, task, folder)]


def label_episode(episode: Path, task: Task, folder: TaskFolder, segmenter: Segmenter) -> None:
    """Every object is labelled in every episode, as one mask predictor serves the whole task."""
    labelled = segmenter(episode, task.objects)
    write_masks(folder.masks(episode), episode_identity(episode), task.objects, labelled)


def _is_labelled(episode: Path, task: Task, folder: TaskFolder) -> bool:
    try:
        masks = EpisodeMasks(folder.masks(episode))
    except SkillWeaveError:
        return False
    return set(task.objects) <= set(masks.objects) and masks.episode == episode_identity(episode)
