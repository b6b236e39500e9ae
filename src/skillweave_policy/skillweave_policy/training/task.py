"""Training whatever a task lacks, or has out of date."""

import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import MASK_PREDICTOR, TaskFolder, fingerprint, staged
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask, Task
from skillweave_policy.cards import Card, Embodiment, MaskPredictorCard, PolicyCard
from skillweave_policy.inputs import whereabouts
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.programs import programs_for
from skillweave_policy.preset import Preset
from skillweave_policy.storage import best_device, load_weights, save_card, save_model
from skillweave_policy.training import distributed
from skillweave_policy.training.dataset import Dataset, DatasetSource
from skillweave_policy.training.masks import train_mask_network
from skillweave_policy.training.policies import PolicyTrainer
from skillweave_policy.training.pretrained import require_pretrained


class TaskTrainer:
    def __init__(
        self, task: Task, robot: Robot, folder: TaskFolder, preset: Preset, seed: int
    ) -> None:
        self._task = task
        self._robot = robot
        self._folder = folder
        self._preset = preset
        self._seed = seed
        self._finished: dict[str, Path] = {}

    def train(self, subtasks: Sequence[Subtask]) -> None:
        """Train these sub-tasks' policies, after the mask predictor if they use masks.

        The old models stay in use until all are done, since policies go with their predictor.
        """
        require_pretrained(self._preset)
        predictor = None
        if any(subtask.uses_masks for subtask in subtasks):
            predictor = self._train_mask_predictor()
        for subtask in subtasks:
            self._train_policy(subtask, predictor if subtask.uses_masks else None)
        finished, self._finished = self._finished, {}
        if finished and distributed.is_leader():
            self._install(finished)
        distributed.wait_for_all()

    def _train_mask_predictor(self) -> MaskNetwork:
        settings = self._preset.mask_predictor
        # The labels belong to the pictures as they were recorded.
        sources = [replace(self._source(s), is_inpainted=False) for s in self._task.subtasks]
        with distributed.leader_first():
            contents = [source.fingerprint() for source in sources]
        card = MaskPredictorCard(
            fingerprint=fingerprint([], contents, settings, self._seed),
            embodiment=Embodiment.of(self._robot),
            image_size=self._preset.image_size,
            objects=self._task.objects,
            channels=settings.channels,
        )

        def train(work: Path) -> nn.Module:
            with distributed.leader_first():
                datasets = [source.load() for source in sources]
            return train_mask_network(card, datasets, settings.training, work, self._seed)

        path = self._bring_up_to_date(MASK_PREDICTOR, card, train)
        return load_weights(path, MaskNetwork(card)).to(best_device())

    def _train_policy(self, subtask: Subtask, predictor: MaskNetwork | None) -> None:
        preset, source = self._preset, self._source(subtask)
        with distributed.leader_first():
            data = source.load()
        if data.is_start.sum() < 2:
            raise SkillWeaveError(f"{subtask.name} needs two episodes that are not corrections.")
        ingredients = (
            (source.fingerprint(), predictor and predictor.card.fingerprint),
            (subtask.modality, subtask.objects[0], subtask.vision),
            (preset.model, preset.training, self._seed),
        )
        card = PolicyCard(
            fingerprint=fingerprint([], ingredients),
            embodiment=Embodiment.of(self._robot),
            image_size=preset.image_size,
            subtask=subtask.name,
            object=subtask.objects[0],
            vision=subtask.vision,
            model=preset.model,
            timing=preset.timing,
            mask_predictor=predictor.card.fingerprint if predictor else "",
            start_states=data.joints[data.is_start].astype(float).round(5).tolist(),
            start_views=_start_views(data, predictor) if predictor else {},
        )
        trainer = PolicyTrainer(card, data, subtask.modality, predictor)
        self._bring_up_to_date(
            subtask.name, card, lambda work: trainer.train(preset.training, work, self._seed)
        )

    def _bring_up_to_date(self, name: str, card: Card, train: Callable[[Path], nn.Module]) -> Path:
        """Return the folder that now holds this model."""
        if self._holds(installed := self._folder.policies / name, card):
            print(f"{name} is up to date", file=sys.stderr)
            return installed
        checkpoints = self._folder.cache / f"{name}-{card.fingerprint}"
        finished = self._finished[name] = checkpoints / "finished"
        if not self._holds(finished, card):
            try:
                network = train(checkpoints)
            except torch.OutOfMemoryError as error:
                advice = "The GPU's memory is full. Lower the preset's batch."
                raise SkillWeaveError(advice) from error
            if distributed.is_leader():
                save_model(finished, card, network)
            distributed.wait_for_all()
        return finished

    def _holds(self, folder: Path, card: Card) -> bool:
        try:
            if (saved := type(card).load(folder, self._robot)).fingerprint != card.fingerprint:
                return False
            programs_for(card, folder)  # which fails if the weights are damaged
        except SkillWeaveError:
            return False
        if (
            saved != card and distributed.is_leader()
        ):  # what it says of the demonstrations needs no training
            save_card(folder, card)
        return True

    def _install(self, finished: dict[str, Path]) -> None:
        with ExitStack() as together:
            for name, source in finished.items():
                if (installed := self._folder.policies / name).exists():
                    # It may have taken days, and a forgotten --preset must not cost them.
                    kept = self._folder.replaced / f"{name}-{fingerprint([installed])}"
                    shutil.copytree(installed, kept, dirs_exist_ok=True)
                    print(f"The previous {name} is kept in {kept}", file=sys.stderr)
                shutil.copytree(source, together.enter_context(staged(installed)))
        for name in finished:
            for used in self._folder.cache.glob(f"{name}-{'?' * len(fingerprint([]))}"):
                shutil.rmtree(used)

    def _source(self, subtask: Subtask) -> DatasetSource:
        labelled = any(subtask.uses_masks for subtask in self._task.subtasks)
        return DatasetSource(
            self._folder,
            subtask.name,
            self._robot,
            self._task.objects if labelled else [],
            self._preset.image_size,
            self._preset.timing,
            is_inpainted=subtask.vision == "inpaint",
        )


def _start_views(data: Dataset, predictor: MaskNetwork) -> dict[str, list[list[float | None]]]:
    """From predicted masks, as those of a rollout will be."""
    cameras = predictor.card.embodiment.cameras
    views: dict[str, list[list[float | None]]] = {name: [] for name in predictor.card.objects}
    for start in data.images[data.is_start]:
        images = torch.tensor(start, device=best_device())
        found = torch.cat([predictor.masks(view, image[None]) for view, image in enumerate(images)])
        by_object = (255 * found).round().byte().cpu().numpy().swapaxes(0, 1)
        for rows, masks in zip(views.values(), by_object, strict=True):
            row = whereabouts(dict(zip(cameras, masks, strict=True)), cameras)
            rows.append([None if np.isnan(value) else round(float(value), 3) for value in row])
    return views
