"""Labelling an episode, whichever segmenter does it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from skillweave_collect.labelling.doubts import doubting
from skillweave_core.episode import episode_identity
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.masks import EpisodeMasks, LabelledImage, write_masks
from skillweave_core.robot import Robot
from skillweave_core.task import DEMONSTRATOR, Task

# Given an episode and the objects to find, labels each of its images.
Segmenter = Callable[[Path, list[str]], Iterable[LabelledImage]]
TRUE_MASKS = "twin"  # the recipe of masks that cannot be wrong


def label_episode(
    episode: Path, task: Task, robot: Robot, folder: TaskFolder, segmenter: Segmenter, recipe: str
) -> None:
    """Every object is labelled in every episode, as one mask predictor serves the whole task."""
    objects, doubts = task.labelled_objects, list[str]()
    if recipe == TRUE_MASKS:
        objects = [*task.objects, DEMONSTRATOR]  # who costs nothing there, and may be wanted later
        labelled = segmenter(episode, objects)
    else:
        handled = task.subtask(episode.parent.name).objects[0]
        labelled = doubting(segmenter(episode, objects), objects, handled, doubts)
    identity = episode_identity(episode, robot)
    write_masks(folder.masks(episode), identity, objects, labelled, recipe, doubts)


def masks_of(episode: Path, task: Task, robot: Robot, folder: TaskFolder) -> EpisodeMasks | None:
    """None if they are missing, unreadable, of another bag or short of an object."""
    try:
        masks = EpisodeMasks(folder.masks(episode))
        fits = set(task.labelled_objects) <= set(masks.objects)
        return masks if fits and masks.episode == episode_identity(episode, robot) else None
    except SkillWeaveError:
        return None
