"""Keeping SAM 2.1's prompts on the pictures that they were placed on, whatever is renamed."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from skillweave_collect.labelling.episodes import every_episode
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.arrays import Pixels
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name
from skillweave_core.identity import camera_topics
from skillweave_core.mask_record import Click, Recipe
from skillweave_core.task_data import TaskData

CACHED_IMAGES = 64


class Clicks:
    """The task's prompts file. `recipes` say how each labelled episode's masks were made.

    Their clicks show where a prompt belongs after its sub-task or its camera has changed its name.
    """

    def __init__(self, data: TaskData, recipes: Mapping[Path, Recipe]) -> None:
        self._data = data
        self._used = {path: set(recipe.clicks) for path, recipe in recipes.items() if recipe.clicks}
        self._lent = {click for recipe in recipes.values() for click in recipe.borrowed}
        self._episodes = {episode_name(path): path for path in every_episode(data)}
        self.topics = lru_cache(None)(lambda path: camera_topics(path, data.robot))
        self.image = lru_cache(CACHED_IMAGES)(self._image)
        self._as_written = Prompts.load(data.folder.prompts)
        self._renamed = self._as_written.replacing(map(self._followed, self._as_written.prompts))
        # A deleted episode's prompts have no picture, and teach nothing.
        self.prompts = self._renamed.replacing(
            prompt for prompt in self._renamed.prompts if prompt.episode in self._episodes
        )

    @property
    def are_in_use(self) -> bool:
        return bool(self._as_written.prompts)

    def save_new_names(self) -> None:
        if self._renamed != self._as_written:
            self._renamed.save(self._data.folder.prompts)

    def own(self, episode: Path) -> tuple[Click, ...]:
        """Those for the cameras and objects that are labelled."""
        cameras, objects = self._data.robot.cameras, self._data.task.labelled_objects
        prompts = self.prompts.of(episode_name(episode))
        return self._clicks(p for p in prompts if p.camera in cameras and p.object in objects)

    def borrowed(self, episode: Path) -> tuple[Click, ...]:
        lent = [p for each in self.examples(episode).values() for found in each for p in found]
        return self._clicks(p for p in lent if p.episode != episode_name(episode))

    def examples(self, episode: Path) -> dict[str, list[list[Prompt]]]:
        """By camera, for each object."""
        name, objects = episode_name(episode), self._data.task.labelled_objects
        return {
            camera: [self.prompts.examples(name, camera, each) for each in objects]
            for camera in self._data.robot.cameras
        }

    def require_examples(self, episode: Path) -> None:
        path, cameras = self._data.folder.prompts, list(self._data.robot.cameras)
        for camera, examples in self.examples(episode).items():
            for name, found in zip(self._data.task.labelled_objects, examples, strict=True):
                if found or name in self.prompts.unseen.get(camera, ()):
                    continue
                if unknown := [p.camera for p in self.prompts.prompts if p.camera not in cameras]:
                    raise SkillWeaveError(f"{path} names the camera {unknown[0]}. Use: {cameras}.")
                raise SkillWeaveError(
                    f"SAM 2.1 has no example of the {name} in the {camera} view. In `skillweave "
                    "review`, click it once, or say that this camera never sees it."
                )

    def _clicks(self, prompts: Iterable[Prompt]) -> tuple[Click, ...]:
        return tuple(
            _click(p, self.topics(self._episodes[p.episode])[p.camera])
            for p in sorted(prompts, key=lambda p: (p.object, p.seconds, p.at, p.camera))
        )

    def _followed(self, prompt: Prompt) -> Prompt:
        if prompt.episode in self._episodes:
            homes = [self._episodes[prompt.episode]]
        else:
            homes = [path for path in self._used if path.name == Path(prompt.episode).name]
        for path in homes:
            used = self._used.get(path, self._lent)
            topics = self.topics(path).items() if used else ()
            if cameras := [camera for camera, topic in topics if _click(prompt, topic) in used]:
                camera = prompt.camera if prompt.camera in cameras else cameras[0]
                return prompt.model_copy(update={"episode": episode_name(path), "camera": camera})
        return prompt

    def _image(self, prompt: Prompt) -> Pixels:
        first = None
        for frame in read_frames(self._episodes[prompt.episode], self._data.robot, checked=False):
            first = first or frame.stamp
            # As a video shows it: the last frame that has begun.
            if frame.stamp - first > prompt.seconds + 1e-3:
                break
            image = frame.images[prompt.camera]
        return image


def _click(prompt: Prompt, topic: str) -> Click:
    return Click(topic=topic, object=prompt.object, seconds=prompt.seconds, at=prompt.at)
