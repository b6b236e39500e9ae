"""The label stage: which segmenter each episode needs, and running those that are due."""

import importlib.util
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from skillweave.project import Project
from skillweave_collect.labelling.contact_sheet import write_contact_sheet
from skillweave_collect.labelling.episodes import TRUE_MASKS, label_episode, masks_of
from skillweave_collect.labelling.keyframes import Finder, label_by_keyframes
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.arrays import Pixels
from skillweave_core.bags import open_bag
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name, fingerprint
from skillweave_core.masks import LabelledImage
from skillweave_core.messages import TRUE_STATE_TOPIC
from skillweave_core.workers import in_parallel
from skillweave_sim.recording import true_masks
from skillweave_sim.scenes import scene_for
from skillweave_sim.shared_twin import shared_twin

if TYPE_CHECKING:
    from skillweave_collect.labelling.sam2 import Sam2
    from skillweave_collect.labelling.sam3 import Sam3

MODELS = {"sam2": "facebook/sam2.1-hiera-tiny", "sam3": "facebook/sam3"}


@dataclass
class Labeller:
    """`segmenter` is twin, sam2, sam3 or auto. SAM sees every `stride`th image."""

    project: Project
    segmenter: str = "auto"
    model: str | None = None
    stride: int = 10

    def run(self) -> None:
        """Label what is missing or out of date. Each episode is saved as it is finished."""
        task, folder, due = self.project.task, self.project.folder, self.due()
        in_twin = [episode for episode, recipe in due.items() if recipe == TRUE_MASKS]
        in_parallel(partial(_label_in_twin, self.project), in_twin, "label")
        by_sam = {episode: recipe for episode, recipe in due.items() if recipe != TRUE_MASKS}
        for episode, recipe in tqdm(by_sam.items(), "label", unit="episode", disable=not by_sam):
            self._require_same_settings(episode, recipe)
            segmenter = partial(self._segment, recipe.split()[0])
            label_episode(episode, task, self.project.robot, folder, segmenter, recipe)
        for episode, doubts in write_contact_sheet(self.project).items():
            print(f"Doubtful: {episode}. {' '.join(doubts)}", file=sys.stderr)

    def due(self) -> dict[Path, str]:
        """Each episode that needs labelling, and its recipe: a segmenter and two digests."""
        if self.model is not None and self.segmenter not in MODELS:
            raise SkillWeaveError("Say which kind of model that is: add --with sam2 or sam3.")
        due = {}
        for episode in self.project.episodes():
            present = self._present(episode)
            recipe = self._recipe(episode, present)
            # Without being asked, masks are not made again just for another model or stride.
            parts = slice(2 if self.segmenter == "auto" else None)
            if recipe.split()[parts] != present.split()[parts]:
                due[episode] = recipe
        return due

    def _present(self, episode: Path) -> str:
        masks = masks_of(episode, self.project.task, self.project.robot, self.project.folder)
        return masks.recipe if masks and masks.is_whole() else ""

    def _require_same_settings(self, episode: Path, recipe: str) -> None:
        """Correcting a click must not bring back the default model and stride unasked."""
        new, old = recipe.split(), self._present(episode).split()
        if self.segmenter == "auto" and old[:1] == new[:1] and old[2:] != new[2:]:
            raise SkillWeaveError(
                f"The prompts of {episode} have changed. Run `skillweave label` with the --with, "
                "--model and --stride that it was labelled with."
            )

    def _recipe(self, episode: Path, present: str) -> str:
        segmenter = self._choose(episode, present) if self.segmenter == "auto" else self.segmenter
        if segmenter == TRUE_MASKS:
            return TRUE_MASKS
        prompts = self.project.task.prompts if segmenter == "sam3" else self._examples(episode)
        settings = fingerprint([], self.model or MODELS[segmenter], self.stride)
        return f"{segmenter} {fingerprint([], prompts)} {settings}"

    def _choose(self, episode: Path, present: str) -> str:
        if self._prompts.of(episode_name(episode)):
            return "sam2"
        if present:
            return present.split()[0]
        with open_bag(episode) as bag:
            if TRUE_STATE_TOPIC in bag.topics:
                return TRUE_MASKS
        return "sam2" if self._prompts.prompts else "sam3"

    def _examples(self, episode: Path) -> dict[str, list[list[Prompt]]]:
        """By camera, for each object."""
        name, task, examples = episode_name(episode), self.project.task, {}
        for camera in self.project.robot.cameras:
            examples[camera] = [
                self._prompts.examples(name, camera, each) for each in task.labelled_objects
            ]
            for each, found in zip(task.labelled_objects, examples[camera], strict=True):
                if not found and each not in self._prompts.unseen.get(camera, ()):
                    raise SkillWeaveError(
                        f"SAM 2.1 has no example of the {each} in the {camera} view. Click it once "
                        "in `skillweave review`. If that camera never sees it, add `unseen: "
                        f"{{{camera}: [{each}]}}` to {self.project.folder.prompts}."
                    )
        return examples

    def _segment(self, segmenter: str, episode: Path, _: list[str]) -> Iterable[LabelledImage]:
        finders: dict[str, Finder] = {}
        for camera in self.project.robot.cameras:
            if segmenter == "sam3":
                finders[camera] = self._sam3.find
            else:
                prompts = self._examples(episode)[camera]
                examples = [[(self._image_of(p), p.at) for p in own] for own in prompts]
                finders[camera] = self._sam2.finder(examples)
        return label_by_keyframes(episode, self.project.robot, finders, self.stride)

    @cached_property
    def _prompts(self) -> Prompts:
        path = self.project.folder.prompts
        prompts, cameras = Prompts.load(path), list(self.project.robot.cameras)
        for prompt in prompts.prompts:
            if prompt.camera not in cameras:
                raise SkillWeaveError(f"{path} names the camera {prompt.camera}. Use: {cameras}.")
        return prompts

    @cached_property
    def _image_of(self) -> Callable[[Prompt], Pixels]:
        return lru_cache(maxsize=64)(partial(_prompted_image, self.project))

    @cached_property
    def _sam2(self) -> "Sam2":
        placement = _torch_placement()
        from skillweave_collect.labelling.sam2 import Sam2

        return Sam2(self.model or MODELS["sam2"], *placement)

    @cached_property
    def _sam3(self) -> "Sam3":
        placement, phrases = _torch_placement(), list(self.project.task.prompts.values())
        from skillweave_collect.labelling.sam3 import Sam3

        return Sam3(self.model or MODELS["sam3"], *placement, phrases)


def _torch_placement() -> tuple[Any, Any]:
    """The device and the type of numbers."""
    if importlib.util.find_spec("transformers") is None:
        raise SkillWeaveError(
            "SAM is missing. Run pip install '.[label]' in the SkillWeave folder."
        )
    from skillweave_policy.storage import best_device, fastest_dtype

    return best_device(), fastest_dtype(best_device())


def _prompted_image(project: Project, prompt: Prompt) -> Pixels:
    try:
        episode = project.folder.find(prompt.episode)
    except SkillWeaveError as error:
        raise SkillWeaveError(
            f"{error} Or delete its entries in {project.folder.prompts}."
        ) from error
    first = None
    for frame in read_frames(episode, project.robot, checked=False):
        first = first or frame.stamp
        # As a video shows it: the last frame that has begun.
        if frame.stamp - first > prompt.seconds + 1e-3:
            break
        image = frame.images[prompt.camera]
    return image


def _label_in_twin(project: Project, episode: Path) -> None:
    segmenter = partial(true_masks, *shared_twin(project.robot, scene_for(project.task)))
    label_episode(episode, project.task, project.robot, project.folder, segmenter, TRUE_MASKS)
