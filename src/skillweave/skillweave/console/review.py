"""Looking through a task's episodes: playing them, excluding them, and prompting SAM."""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from skillweave.report.mp4 import write_video
from skillweave_collect.labelling.episodes import masks_of
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.arrays import Pixels
from skillweave_core.bags import bag_notes
from skillweave_core.drawing import outlined, size_for
from skillweave_core.episode import episode_identity, read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, episode_name, fingerprint, staged
from skillweave_core.masks import EpisodeMasks
from skillweave_core.robot import Robot
from skillweave_core.task import Task

VIDEO_HEIGHT = 360


class Review:
    """Episodes go by their `episode_name`. `is_locked` says that this graph holds the folder."""

    def __init__(self, task: Task, robot: Robot, folder: TaskFolder, is_locked: bool) -> None:
        self.task, self.robot = task, robot
        self._folder = folder
        self._locked = nullcontext if is_locked else folder.locked
        self._encoding, self._prompting = threading.Lock(), threading.Lock()

    def episodes(self) -> list[dict[str, Any]]:
        prompts, folder, rows = Prompts.load(self._folder.prompts), self._folder, []
        for subtask in self.task.subtasks:
            excluded = folder.episodes(subtask.name, "excluded")
            for path in sorted([*folder.episodes(subtask.name), *excluded], key=episode_name):
                masks = masks_of(path, self.task, self.robot, folder)
                rows.append(
                    {
                        "name": episode_name(path),
                        "excluded": folder.reason_excluded(path) if path in excluded else None,
                        "doubts": masks.doubts if masks else None,
                        "prompts": [p.model_dump() for p in prompts.of(episode_name(path))],
                    }
                )
        return rows

    def placements(self, subtask: str) -> list[list[float]]:
        """For each recorded take, x and y in metres at which the fingertips came lowest."""
        episodes = self._folder.episodes(self.task.subtask(subtask).name)
        notes = [bag_notes(episode).get("lowest_grip") for episode in episodes]
        return [[float(value) for value in note.split()[:2]] for note in notes if note]

    def video(self, name: str) -> Path:
        """The cameras side by side, equally wide, with the masks if there are any."""
        episode = self._folder.find(name)
        masks = masks_of(episode, self.task, self.robot, self._folder)
        sources = [episode, self._folder.masks(episode)] if masks else [episode]
        identity = episode_identity(episode, self.robot)
        key = fingerprint(sources, self.robot, identity, self.task.labelled_objects)
        path = self._folder.cache / ".review" / f"{key}.mp4"
        with self._encoding:
            if not path.exists():
                with staged(path) as draft, draft.open("wb") as file:
                    write_video(file, self._pictures(episode, masks))
        return path

    def set_excluded(self, name: str, excluded: bool) -> None:
        with self._locked():
            episode = self._folder.find(name)
            is_excluded = episode == self._folder.on_shelf(episode, "excluded")
            if excluded and not is_excluded:
                self._folder.exclude(episode, "Excluded in review.")
            elif is_excluded and not excluded:
                self._folder.include(episode)

    def add_prompt(self, prompt: Prompt) -> None:
        """It replaces any for the same object in the same image."""
        self._folder.find(prompt.episode)
        if (
            prompt.camera not in self.robot.cameras
            or prompt.object not in self.task.labelled_objects
        ):
            raise SkillWeaveError("Name one of the robot's cameras and one of the task's objects.")
        with self._prompting:
            file = Prompts.load(self._folder.prompts)
            # In place, since the first prompted episode is the example for the others.
            by_image = {
                (p.episode, p.camera, p.object, p.seconds): p for p in (*file.prompts, prompt)
            }
            file.replacing(by_image.values()).save(self._folder.prompts)

    def forget_prompts(self, name: str) -> None:
        with self._prompting:
            file = Prompts.load(self._folder.prompts)
            file.replacing(p for p in file.prompts if p.episode != name).save(self._folder.prompts)

    def _pictures(
        self, episode: Path, masks: EpisodeMasks | None
    ) -> Iterator[tuple[float, Pixels]]:
        for frame in read_frames(episode, self.robot, checked=False):
            size, tiles = size_for(next(iter(frame.images.values())), VIDEO_HEIGHT), []
            for camera, image in frame.images.items():
                stamp = frame.image_stamps[camera]
                found = (
                    [masks.at(camera, stamp, name) for name in self.task.labelled_objects]
                    if masks
                    else []
                )
                tiles.append(outlined(image, found, size))
            yield frame.stamp, np.hstack(tiles)
