"""The label stage: which episodes are due, with which segmenter, and running those."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from skillweave_collect.labelling.clicks import Clicks
from skillweave_collect.labelling.contact_sheet import write_contact_sheet
from skillweave_collect.labelling.episodes import (
    every_episode,
    masks_of,
    objects_for,
    reunite_masks,
    store_masks,
)
from skillweave_collect.labelling.keyframes import Finder, label_by_keyframes
from skillweave_core.bags import open_bag
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_core.files import fingerprint
from skillweave_core.mask_record import Recipe, Segmenter
from skillweave_core.masks import EpisodeMasks, LabelledImage
from skillweave_core.messages import TRUE_STATE_TOPIC
from skillweave_core.task_data import TaskData
from skillweave_core.workers import in_parallel

if TYPE_CHECKING:
    from skillweave_collect.labelling.sam2 import Sam2
    from skillweave_collect.labelling.sam3 import Sam3

MODELS = {Segmenter.SAM2: "facebook/sam2.1-hiera-tiny", Segmenter.SAM3: "facebook/sam3"}
DEFAULT_STRIDE, MAX_STRIDE = 10, 60

# Draws these objects in each image of an episode from the twin. It must be picklable.
TrueMasks = Callable[[TaskData, Path, list[str]], Iterable[LabelledImage]]


@dataclass
class Labeller:
    """Masks are kept until their episode's own prompts change, or other settings are asked for.

    Without a `segmenter`, each episode gets the one that suits it. `model` and `stride` default
    to those that the episode was last labelled with. With `refresh`, an episode is also due if
    the clicks that it borrowed have changed. `torch_placement` gives SAM's device and number type.
    """

    data: TaskData
    segmenter: Segmenter | None = None
    model: str | None = None
    stride: int | None = None
    refresh: bool = False
    true_masks: TrueMasks = field(kw_only=True)
    torch_placement: Callable[[], tuple[Any, Any]] = field(kw_only=True)

    def __post_init__(self) -> None:
        if self.model is not None and self.segmenter not in MODELS:
            raise SkillWeaveError("Say which kind of model that is: add --with sam2 or sam3.")
        if self.stride is not None and not 1 <= self.stride <= MAX_STRIDE:
            raise SkillWeaveError(f"Give a stride from 1 to {MAX_STRIDE}, not {self.stride}.")
        self._models: dict[str, Any] = {}

    def run(self) -> None:
        """Label what is due. Each episode is saved as it is finished."""
        if not self.data.task.labelled_objects:
            raise SkillWeaveError(f"The task {self.data.task.name} has no object to label.")
        due, clicks = self._plan()
        clicks.save_new_names()
        in_twin = [path for path, recipe in due.items() if recipe.segmenter == Segmenter.TWIN]
        by_sam = {path: recipe for path, recipe in due.items() if recipe.segmenter in MODELS}
        for episode, recipe in by_sam.items():
            if recipe.segmenter == Segmenter.SAM2:
                clicks.require_examples(episode)
        in_parallel(partial(_label_in_twin, self.data, self.true_masks), in_twin, "label")
        for episode, recipe in tqdm(by_sam.items(), "label", unit="episode", disable=not by_sam):
            finders = self._finders(episode, recipe, clicks)
            labelled = label_by_keyframes(episode, self.data.robot, finders, recipe.stride)
            store_masks(self.data, episode, labelled, recipe)
        for name, doubts in write_contact_sheet(self.data).items():
            print(f"Doubtful: {name}. {' '.join(doubts)}", file=sys.stderr)
        self._mention_unused_clicks(clicks)

    def due(self) -> dict[Path, Segmenter]:
        """Each episode that needs labelling, and what would label it.

        Like `run`, it first moves the masks of renamed episodes to their new places.
        """
        return {episode: recipe.segmenter for episode, recipe in self._plan()[0].items()}

    def _plan(self) -> tuple[dict[Path, Recipe], Clicks]:
        reunite_masks(self.data)
        data, stored, due = self.data, self._stored_recipes(), {}
        clicks = Clicks(data, stored)
        for episode in data.episodes():
            masks = masks_of(episode, data.task, data.robot, data.folder)
            old, is_usable = stored.get(episode), masks is not None and masks.is_whole()
            if old and old.segmenter == Segmenter.IMPORTED and self.segmenter is None:
                if not is_usable:
                    raise SkillWeaveError(
                        f"The imported masks of {episode} are damaged, or lack one of the task's "
                        "objects or cameras. Import them again, or replace them with --with."
                    )
                continue
            new = self._recipe(episode, old, clicks)
            if not (old and is_usable and self._still_holds(episode, old, new, clicks)):
                self._require_known_settings(episode, old, new)
                due[episode] = new
        return due, clicks

    def _stored_recipes(self) -> dict[Path, Recipe]:
        recipes = {}
        for path in every_episode(self.data):
            with suppress(SkillWeaveError):
                masks = EpisodeMasks(self.data.folder.masks(path))
                if masks.is_of(path, self.data.robot):
                    recipes[path] = _with_known_settings(masks.recipe)
        return recipes

    def _recipe(self, episode: Path, old: Recipe | None, clicks: Clicks) -> Recipe:
        segmenter = self.segmenter or _suitable(episode, old, clicks)
        if segmenter not in MODELS:
            return Recipe(segmenter=segmenter)
        before = old if old and old.segmenter == segmenter and old.model else None
        is_sam2 = segmenter == Segmenter.SAM2
        return Recipe(
            segmenter=segmenter,
            model=self.model or (before.model if before else MODELS[segmenter]),
            stride=self.stride or (before.stride if before else DEFAULT_STRIDE),
            phrases={} if is_sam2 else self.data.task.prompts,
            clicks=clicks.own(episode) if is_sam2 else (),
            borrowed=clicks.borrowed(episode) if is_sam2 else (),
        )

    def _still_holds(self, episode: Path, old: Recipe, new: Recipe, clicks: Clicks) -> bool:
        if old.segmenter != new.segmenter:
            return False
        if self.segmenter in MODELS and _settings_digest(old) != _settings_digest(new):
            return False
        if old.format1 is not None:
            prompts = new.phrases or clicks.examples(episode)
            only_borrows = not (new.phrases or new.clicks or self.refresh)
            return only_borrows or old.format1.prompts == fingerprint([], prompts)
        topics, objects = clicks.topics(episode).values(), self.data.task.labelled_objects
        still_wanted = {c for c in old.clicks if c.topic in topics and c.object in objects}
        return (
            new.phrases.items() <= old.phrases.items()
            and set(new.clicks) == still_wanted
            and not (self.refresh and set(new.borrowed) != set(old.borrowed))
        )

    def _require_known_settings(self, episode: Path, old: Recipe | None, new: Recipe) -> None:
        """Correcting a click must not bring back the default model unasked."""
        is_same = old is not None and old.segmenter == new.segmenter and self.segmenter is None
        if old and is_same and old.format1 and not old.model:
            raise SkillWeaveError(
                f"{episode} must be labelled again. Run `skillweave label` with the --with, "
                "--model and --stride that it was labelled with."
            )

    def _mention_unused_clicks(self, clicks: Clicks) -> None:
        stored, stale = self._stored_recipes(), 0
        for episode in self.data.episodes():
            if (recipe := stored[episode]).segmenter == Segmenter.IMPORTED and clicks.own(episode):
                advice = "Delete them, or use --with sam2, for its clicks to count."
                print(f"{episode} keeps its imported masks. {advice}", file=sys.stderr)
            elif recipe.borrowed:
                stale += not set(clicks.borrowed(episode)) <= set(recipe.borrowed)
        if stale:
            advice = "To label them from the present ones, add --refresh."
            print(f"{stale} episodes keep masks from earlier clicks. {advice}", file=sys.stderr)

    def _finders(self, episode: Path, recipe: Recipe, clicks: Clicks) -> dict[str, Finder]:
        if recipe.model not in self._models:
            self._models = {recipe.model: self._load(recipe)}
        sam = self._models[recipe.model]
        if recipe.segmenter == Segmenter.SAM3:
            return dict.fromkeys(self.data.robot.cameras, sam.find)
        return {
            camera: sam.finder([[(clicks.image(p), p.at) for p in found] for found in examples])
            for camera, examples in clicks.examples(episode).items()
        }

    def _load(self, recipe: Recipe) -> "Sam2 | Sam3":
        require_extras("SAM", "label")
        if recipe.segmenter == Segmenter.SAM2:
            from skillweave_collect.labelling.sam2 import Sam2

            return Sam2(recipe.model, *self.torch_placement())
        from skillweave_collect.labelling.sam3 import Sam3

        return Sam3(recipe.model, *self.torch_placement(), list(recipe.phrases.values()))


def _suitable(episode: Path, old: Recipe | None, clicks: Clicks) -> Segmenter:
    if clicks.own(episode):
        return Segmenter.SAM2
    if old is not None:
        return old.segmenter
    with open_bag(episode) as bag:
        if TRUE_STATE_TOPIC in bag.topics:
            return Segmenter.TWIN
    return Segmenter.SAM2 if clicks.are_in_use else Segmenter.SAM3


def _settings_digest(recipe: Recipe) -> str:
    return (
        recipe.format1.settings if recipe.format1 else fingerprint([], recipe.model, recipe.stride)
    )


def _with_known_settings(recipe: Recipe) -> Recipe:
    """Format 1 kept only a digest, from which the default model and its stride can be told."""
    for stride in range(1, MAX_STRIDE + 1) if recipe.format1 else ():
        if _settings_digest(recipe) == fingerprint([], model := MODELS[recipe.segmenter], stride):
            return recipe.model_copy(update={"model": model, "stride": stride})
    return recipe


def _label_in_twin(data: TaskData, true_masks: TrueMasks, episode: Path) -> None:
    labelled = true_masks(data, episode, objects_for(data.task, Segmenter.TWIN))
    store_masks(data, episode, labelled, Recipe(segmenter=Segmenter.TWIN))
