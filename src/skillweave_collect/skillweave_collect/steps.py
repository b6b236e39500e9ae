"""Demonstrations from arrays: one step for each tick, written as an episode."""

import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_collect.labelling.episodes import store_masks
from skillweave_collect.labelling.imported import IMPORTED, MaskChecker, as_numbers, require_keys
from skillweave_core.arrays import Floats, Pixels
from skillweave_core.episode import BAG_MESSAGES
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.staging import staged
from skillweave_core.streams import StreamWatch, problems
from skillweave_core.task_data import TaskData

Step = Mapping[str, Any]
KEYS = ["images", "joints", "commands"]


def write_episode(data: TaskData, subtask: str, steps: Iterable[Step]) -> Path:
    """Write a demonstration as the sub-task's next episode, and return its path.

    There is one step for each tick of the robot's rate, with these keys:
    - `images`: by camera, RGB uint8 (height, width, 3).
    - `joints`: measured, (joints,) in the robot file's order and units.
    - `commands`: the targets in force at that moment, likewise. What a person or a policy chose on
      seeing this step belongs to the next one.
    - `masks`, in every step or in none: by object and camera, non-zero on the object.

    Nothing is written unless all of it is fit to train on.
    """
    data.task.subtask(subtask)
    with data.folder.locked():
        path = data.folder.episode(subtask, max(data.folder.used_indices(subtask), default=-1) + 1)
        write_steps(data, path, steps)
    return path


def write_steps(
    data: TaskData, path: Path, steps: Iterable[Step], notes: Mapping[str, str] | None = None
) -> None:
    """As `write_episode`, to a path of the caller's choice, who holds the folder's lock."""
    notes = {"modality": data.task.subtask(path.parent.name).modality, **(notes or {})}
    with staged(path) as draft:
        frames = _recorded(data.robot, draft, notes, _frames(data.robot, steps))
        try:
            first = next(frames)
            if first.masks:
                checker = MaskChecker(data)
                labelled = chain.from_iterable(
                    checker.labelled(frame, frame.masks, f"Step {index}")
                    for index, frame in enumerate(chain([first], frames))
                )
                store_masks(data, path, labelled, IMPORTED, draft)
            for _ in frames:
                pass
        finally:
            frames.close()


def _recorded(
    robot: Robot, path: Path, notes: dict[str, str], frames: Iterable[Frame]
) -> Generator[Frame, None, None]:
    """Pass the frames on. After the last, the bag is whole."""
    watch = StreamWatch(robot)
    with writing_episode(path, notes) as episode:
        for frame in frames:
            messages = {
                **BAG_MESSAGES.robot_state(robot, frame.stamp, frame.joints, frame.commands, None),
                **BAG_MESSAGES.camera_images(robot, frame.stamp, frame.images),
            }
            for topic, message in messages.items():
                watch.add(topic, message, frame.stamp)
                episode.write_message(topic, frame.stamp, message)
            yield frame
        if faults := problems(watch.verdict(), faults_only=True):
            raise SkillWeaveError(f"The steps are unfit to train on. {' '.join(faults)}")


def _frames(robot: Robot, steps: Iterable[Step]) -> Iterator[Frame]:
    start, count, keys = time.time(), 0, KEYS
    shapes: dict[str, tuple[int, ...]] = {}
    for index, step in enumerate(steps):
        if index == 0 and isinstance(step, Mapping) and "masks" in step:
            keys = [*KEYS, "masks"]
        require_keys(step, keys, f"Step {index}")
        require_keys(step["images"], list(robot.cameras), f"Step {index}: images")
        if "masks" in keys and not (isinstance(step["masks"], Mapping) and step["masks"]):
            raise SkillWeaveError(f"Step {index}: give masks by object and camera, or omit them.")
        images = {}
        for camera in robot.cameras:
            what = f"Step {index}: the {camera} image"
            image = images[camera] = _picture(step["images"][camera], what)
            if image.shape != (shape := shapes.setdefault(camera, image.shape)):
                raise SkillWeaveError(f"{what} is {image.shape}, unlike the first's {shape}.")
        joints, commands = (_vector(step[key], robot, f"Step {index}: {key}") for key in KEYS[1:])
        stamp, count = start + index * robot.period, index + 1
        stamps = dict.fromkeys(images, stamp)
        yield Frame(stamp, images, joints, commands, step.get("masks", {}), stamps)
    if count < 2:
        raise SkillWeaveError(f"An episode needs at least 2 steps, and this has {count}.")


def _picture(given: Any, what: str) -> Pixels:
    image = as_numbers(given, what)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise SkillWeaveError(
            f"{what} is {image.dtype} {image.shape}. Give RGB as uint8 (height, width, 3)."
        )
    return image


def _vector(given: Any, robot: Robot, what: str) -> Floats:
    vector = as_numbers(given, what)
    if vector.shape != robot.home.shape:
        raise SkillWeaveError(
            f"{what} has the shape {vector.shape}. Give one number for each of the robot's "
            f"{len(robot.home)} joints."
        )
    return vector.astype(float)
