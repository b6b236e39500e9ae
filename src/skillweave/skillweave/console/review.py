"""Looking through a task's episodes: playing, excluding and cutting them."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skillweave.console.prompting import Prompting
from skillweave.report.mp4 import write_video
from skillweave_collect.cutting import cut_in_two
from skillweave_collect.labelling.episodes import masks_of
from skillweave_core.arrays import Pixels
from skillweave_core.bags import bag_notes, open_bag
from skillweave_core.drawing import outlined, size_for
from skillweave_core.episode import CORRECTION, Episode, read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, episode_name, fingerprint, staged
from skillweave_core.identity import camera_topics
from skillweave_core.masks import EpisodeMasks
from skillweave_core.messages import decode_image, seconds
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_core.task_data import TaskData

VIDEO_HEIGHT = 360
MAX_PREVIEW_GAP_S = 1.0


class Review:
    """Episodes go by their `episode_name`. `is_locked` says that this graph holds the folder."""

    def __init__(self, task: Task, robot: Robot, folder: TaskFolder, is_locked: bool) -> None:
        self.task, self.robot = task, robot
        self._folder = folder
        self._locked = nullcontext if is_locked else folder.locked
        self.prompting = Prompting(task, robot, folder)

    def revision(self) -> str:
        """Changes with the episodes, masks and prompts, and costs far less than `episodes`."""
        folder, paths = self._folder, [self._folder.prompts]
        for subtask in self.task.subtasks:
            episode = folder.episode(subtask.name, 0)
            files = episode, folder.on_shelf(episode, "excluded"), folder.masks(episode)
            paths += [file.parent for file in files]
        return fingerprint(filter(Path.exists, paths))

    def episodes(self) -> list[dict[str, Any]]:
        folder, rows = self._folder, []
        for subtask in self.task.subtasks:
            excluded = folder.episodes(subtask.name, "excluded")
            for path in sorted([*folder.episodes(subtask.name), *excluded], key=episode_name):
                masks = masks_of(path, self.task, self.robot, folder)
                rows.append(
                    {
                        "name": episode_name(path),
                        "excluded": folder.reason_excluded(path) if path in excluded else None,
                        "doubts": masks.doubts if masks else None,
                        "is_correction": CORRECTION in bag_notes(path),
                        "version": fingerprint(self._sources(path, masks)),
                    }
                )
        return rows

    def placements(self, subtask: str) -> list[list[float]]:
        """For each recorded take, x and y in metres at which the fingertips came lowest."""
        episodes = self._folder.episodes(self.task.subtask(subtask).name)
        notes = [bag_notes(episode).get("lowest_grip") for episode in episodes]
        return [[float(value) for value in note.split()[:2]] for note in notes if note]

    def video(self, name: str) -> Path:
        """The cameras side by side, equally wide, with any masks. Ask for one at a time."""
        episode = self._folder.find(name)
        masks = masks_of(episode, self.task, self.robot, self._folder)
        settings = self.robot, camera_topics(episode, self.robot), self.task.labelled_objects
        key = fingerprint(self._sources(episode, masks), *settings)
        path = self._folder.cache / ".review" / name / f"{key}.mp4"
        if not path.exists():
            for outdated in path.parent.glob("*.mp4"):
                outdated.unlink(missing_ok=True)
            with staged(path) as draft, draft.open("wb") as file:
                write_video(file, self._pictures(episode, masks), preset="ultrafast")
        return path

    def preview(self, name: str) -> Iterator[bytes]:
        """The `video`'s pictures as JPEG, each when it is due. It does not wait for the checks."""
        episode, cameras = self._folder.find(name), self.robot.cameras
        masks = masks_of(episode, self.task, self.robot, self._folder)
        latest, offset = {}, None
        with open_bag(episode) as bag:
            for topic, message, received in Episode(bag, self.robot).messages(cameras.values()):
                latest[topic] = message
                if len(latest) < len(cameras) or topic != next(iter(cameras.values())):
                    continue
                if offset is not None and received + offset < time.monotonic():
                    continue
                images = {c: decode_image(latest[own]) for c, own in cameras.items()}
                stamps = {c: seconds(latest[own].header.stamp) for c, own in cameras.items()}
                try:
                    picture = self._side_by_side(images, stamps, masks)
                except SkillWeaveError:  # a stray picture has no masks
                    picture = self._side_by_side(images, stamps, None)
                offset = time.monotonic() - received if offset is None else offset
                time.sleep(np.clip(received + offset - time.monotonic(), 0, MAX_PREVIEW_GAP_S))
                yield cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()

    def set_excluded(self, name: str, excluded: bool) -> None:
        with self._locked():
            episode = self._folder.find(name)
            is_excluded = episode == self._folder.on_shelf(episode, "excluded")
            if excluded and not is_excluded:
                self._folder.exclude(episode, "Excluded in review.")
            elif is_excluded and not excluded:
                self._folder.include(episode)

    def cut(self, name: str, after_s: float) -> list[str]:
        """Return the names of the two new episodes."""
        with self._locked():
            if (episode := self._folder.find(name)) == self._folder.on_shelf(episode, "excluded"):
                raise SkillWeaveError(f"{name} is excluded. Include it first.")
            data = TaskData(self.task, self.robot, self._folder)
            return [*map(episode_name, cut_in_two(data, episode, after_s))]

    def _sources(self, episode: Path, masks: EpisodeMasks | None) -> list[Path]:
        return [episode, self._folder.masks(episode)] if masks else [episode]

    def _pictures(
        self, episode: Path, masks: EpisodeMasks | None
    ) -> Iterator[tuple[float, Pixels]]:
        for frame in read_frames(episode, self.robot, checked=False):
            yield frame.stamp, self._side_by_side(frame.images, frame.image_stamps, masks)

    def _side_by_side(
        self, images: dict[str, Pixels], stamps: dict[str, float], masks: EpisodeMasks | None
    ) -> Pixels:
        size, tiles = size_for(next(iter(images.values())), VIDEO_HEIGHT), []
        for camera, image in images.items():
            names = self.task.labelled_objects
            found = [masks.at(camera, stamps[camera], name) for name in names] if masks else []
            tiles.append(outlined(image, found, size))
        return np.hstack(tiles)
