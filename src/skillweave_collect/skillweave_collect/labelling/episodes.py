"""Storing an episode's masks, whichever segmenter makes them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skillweave_collect.labelling.doubts import Doubts
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.identity import camera_topics, episode_identity
from skillweave_core.mask_record import MaskRecord, Recipe, Segmenter
from skillweave_core.masks import EpisodeMasks, LabelledImage, load_masks, mask_writer
from skillweave_core.robot import Robot
from skillweave_core.task import DEMONSTRATOR, Task
from skillweave_core.task_data import TaskData


def every_episode(data: TaskData) -> list[Path]:
    """With the excluded ones, which keep their masks and may lend their clicks."""
    names, folder = [subtask.name for subtask in data.task.subtasks], data.folder
    return [
        p for name in names for p in (*folder.episodes(name, "excluded"), *folder.episodes(name))
    ]


def objects_for(task: Task, segmenter: Segmenter) -> list[str]:
    """Every object is labelled in every episode, as one mask predictor serves the whole task."""
    # In the twin the demonstrator costs nothing, and may be wanted later.
    return [*task.objects, DEMONSTRATOR] if segmenter == Segmenter.TWIN else task.labelled_objects


def store_masks(
    data: TaskData,
    episode: Path,
    labelled: Iterable[LabelledImage],
    recipe: Recipe,
    draft: Path | None = None,
) -> None:
    """`labelled` has the masks of `objects_for` the recipe's segmenter, and is read to its end.

    `draft` is where the bag lies by then, if it is not yet in its place.
    """
    objects = objects_for(data.task, recipe.segmenter)
    can_be_wrong = recipe.segmenter != Segmenter.TWIN
    doubts = Doubts(objects, data.task.subtask(episode.parent.name).objects)
    with mask_writer(near=data.folder.root) as writer:
        for image in labelled:
            writer.add(*image)
            if can_be_wrong:
                doubts.add(*image)
        record = MaskRecord(
            episode=episode_identity(draft or episode),
            objects=objects,
            topics=camera_topics(draft or episode, data.robot),
            recipe=recipe,
            doubts=doubts.sentences() if can_be_wrong else [],
        )
        writer.save(data.folder.masks(episode), record)


def masks_of(episode: Path, task: Task, robot: Robot, folder: TaskFolder) -> EpisodeMasks | None:
    """None if they are missing, unreadable, of another bag, or short of a camera or an object."""
    try:
        masks = load_masks(folder.masks(episode), episode, robot)
    except SkillWeaveError:
        return None
    return masks if set(task.labelled_objects) <= set(masks.objects) else None


def reunite_masks(data: TaskData) -> None:
    """Move masks to where they now belong, after an episode or a sub-task was renamed."""
    folder, episodes, strays = data.folder, every_episode(data), {}
    for path in set(folder.all_masks.glob("*/[!.]*.npz")) - set(map(folder.masks, episodes)):
        with suppress(SkillWeaveError):
            masks = EpisodeMasks(path)
            strays[masks.episode] = masks
    for episode in episodes:
        if strays and not (place := folder.masks(episode)).exists():
            # Another process of one training may have moved it first.
            with suppress(SkillWeaveError, StopIteration, FileNotFoundError):
                # Under a topic map, format 1 has an identity that can only be tried.
                namesakes = (stray for stray in strays.values() if stray.path.name == place.name)
                found = strays.get(episode_identity(episode)) or next(
                    stray for stray in namesakes if stray.is_of(episode, data.robot)
                )
                place.parent.mkdir(exist_ok=True)
                strays.pop(found.episode).path.rename(place)
                place.with_suffix(".jpg").unlink(missing_ok=True)
