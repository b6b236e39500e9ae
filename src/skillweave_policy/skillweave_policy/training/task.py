"""Training whichever of a task's skills are missing or out of date."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import torch

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import (
    MASK_PREDICTOR,
    TaskFolder,
    episode_name,
    fingerprint,
    source_digest,
    staged,
)
from skillweave_core.fitness import unknown_subtasks
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask, Task
from skillweave_core.task_data import TaskData
from skillweave_policy.canvas import Canvas
from skillweave_policy.cards import Embodiment, MaskPredictorCard, PolicyCard, TimeLeftCard
from skillweave_policy.engines.exports import carry_exports
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.preset import Preset
from skillweave_policy.skills import RECORD_FILE, TIME_LEFT, Provenance, SkillRecord, load_skill
from skillweave_policy.storage import best_device, load_weights, write_model
from skillweave_policy.training import distributed
from skillweave_policy.training.aligner import train_aligners
from skillweave_policy.training.assessing import Assessor
from skillweave_policy.training.calibration import joint_band, least_detail, least_end_sizes
from skillweave_policy.training.curves import CURVES
from skillweave_policy.training.dataset import Dataset, DatasetSource, canvas_for, required_episodes
from skillweave_policy.training.diffusion import PolicyTrainer
from skillweave_policy.training.masks import train_mask_network
from skillweave_policy.training.pretrained import require_pretrained
from skillweave_policy.training.samples import Samples
from skillweave_policy.training.sightings import often_hidden, start_views
from skillweave_policy.training.time_left import train_time_left
from skillweave_policy.training_runs import TrainingRuns, skill_digests

FINISHED = "finished"  # in a training's work folder, until all are done
SHAPING = "model", "timing", "vision", "objects", "image_size", "aligns_views"  # of a policy's card


class TaskTrainer:
    """With `force`, skills that are up to date are trained again.

    `start` is a folder of skills whose policies' weights the new ones begin with.
    """

    def __init__(
        self,
        task: Task,
        robot: Robot,
        folder: TaskFolder,
        preset: Preset,
        seed: int,
        force: bool = False,
        start: Path | None = None,
    ) -> None:
        self._task = task
        self._robot = robot
        self._folder = folder
        self._preset = preset
        self._seed = seed
        self._force = force
        self._start = start

    def train(self, subtasks: Sequence[Subtask]) -> None:
        """The old skills stay in use until all the new ones are done."""
        require_pretrained(self._preset, (s.vision for s in subtasks if not s.has_own_policy))
        if distributed.is_leader():
            for warning in unknown_subtasks(TaskData(self._task, self._robot, self._folder)):
                print(f"Warning: {warning}", file=sys.stderr)
        subtasks = self._trainable(subtasks)
        for subtask in subtasks:
            self._start_for(subtask)  # a misfit should not wait for the long work
        finished: dict[str, Path] = {}
        card = self._predictor_card() if any(s.uses_masks for s in subtasks) else None
        try:
            for subtask in subtasks:
                if skill := self._bring_up_to_date(subtask, card if subtask.uses_masks else None):
                    finished[subtask.name] = skill
        except torch.OutOfMemoryError as error:
            raise SkillWeaveError("The GPU's memory is full. Lower the preset's batch.") from error
        distributed.wait_for_all()
        if finished and distributed.is_leader():
            TrainingRuns(self._folder).install(finished)
            used = [skill.parent for skill in finished.values()]
            for work in used + ([self._work(MASK_PREDICTOR, card.fingerprint)] if card else []):
                shutil.rmtree(work, ignore_errors=True)
        distributed.wait_for_all()

    def _bring_up_to_date(self, subtask: Subtask, masks: MaskPredictorCard | None) -> Path | None:
        """The folder of a new skill, or None if the installed one will do."""
        preset = self._preset
        with distributed.leader_first():
            content = self._source(subtask).fingerprint()
        ingredients = (
            (content, masks and masks.fingerprint, self._seed, self._robot.has_wrist_camera),
            (subtask.modality, subtask.masked_objects, subtask.vision, subtask.has_own_policy),
            (
                preset.model_for(subtask.modality),
                preset.training,
                preset.time_left,
                preset.optimiser,
            ),
        )
        wanted = fingerprint([], ingredients)
        if start := self._start_for(subtask):
            wanted = fingerprint([], wanted, skill_digests(start.parent)[start.name])
        if not self._force and self._holds(self._folder.policies / subtask.name, subtask, wanted):
            print(f"{subtask.name} is up to date", file=sys.stderr)
            return None
        work = self._work(subtask.name, wanted)
        if not self._holds(work / FINISHED, subtask, wanted):
            self._train_skill(subtask, masks, wanted, work)
        return work / FINISHED

    def _train_skill(
        self, subtask: Subtask, masks: MaskPredictorCard | None, wanted: str, work: Path
    ) -> None:
        preset, source = self._preset, self._source(subtask)
        with distributed.leader_first():
            data = source.load()
        if data.is_start.sum() < 2:
            raise SkillWeaveError(f"{subtask.name} needs two episodes that are not corrections.")
        predictor = None
        if masks is not None:
            predictor = load_weights(self._predictor(masks), MaskNetwork(masks)).to(best_device())
        samples = Samples(
            data.split(len(source.left_out))[0], subtask, self._robot, preset, predictor
        )
        timer, card = self._cards(subtask, wanted)
        policy = None
        if not subtask.has_own_policy:
            trainer = PolicyTrainer(subtask.name, card, samples, preset)
            aligners = predictor.aligners if predictor else None
            policy = trainer.train(work, self._seed, aligners, self._start_for(subtask))
        time_left = train_time_left(subtask.name, timer, samples, preset, work, self._seed)
        if distributed.is_leader():
            with staged(work / FINISHED) as draft:
                write_model(draft / TIME_LEFT, timer, time_left)
                if policy is not None:
                    write_model(draft, card, policy)
                if masks is not None:
                    shutil.copytree(self._predictor(masks), draft / MASK_PREDICTOR)
                shutil.copytree(work / CURVES, draft / CURVES)
                left_out = [*map(episode_name, source.left_out)]
                Assessor(self._robot, card, policy, predictor).assess(data, left_out).save(draft)
                record = self._record(subtask, wanted, data, predictor)
                (draft / RECORD_FILE).write_text(record.model_dump_json() + "\n", encoding="utf-8")
                carry_exports(load_skill(self._robot, subtask, draft))
        distributed.wait_for_all()

    def _cards(self, subtask: Subtask, wanted: str) -> tuple[TimeLeftCard, PolicyCard]:
        preset = self._preset
        timer = TimeLeftCard(
            fingerprint=wanted,
            embodiment=Embodiment.of(self._robot),
            image_size=preset.image_size,
            image_shape=self._canvas.shape,
            objects=subtask.masked_objects,
            width=preset.time_left.width,
        )
        return timer, PolicyCard(
            **timer.model_dump(exclude={"width"}),
            vision=subtask.vision,
            model=preset.model_for(subtask.modality),
            timing=preset.timing,
            aligns_views=preset.model.sees_crops(subtask.vision) and preset.aligner is not None,
        )

    def _start_for(self, subtask: Subtask) -> Path | None:
        if self._start is None or subtask.has_own_policy:
            return None
        start, remedy = self._start / subtask.name, "or leave out --from"
        if not start.is_dir():
            raise SkillWeaveError(f"{self._start} has no {subtask.name}. Add --subtask, {remedy}.")
        old, new = PolicyCard.load(start, self._robot), self._cards(subtask, "")[1]
        if unlike := [key for key in SHAPING if getattr(old, key) != getattr(new, key)]:
            raise SkillWeaveError(
                f"{start} has another {unlike[0]}, so its weights do not fit. Train with the "
                f"preset and the task file that it had, {remedy}."
            )
        return start

    def _record(
        self, subtask: Subtask, wanted: str, data: Dataset, predictor: MaskNetwork | None
    ) -> SkillRecord:
        other_days = self._preset.mask_predictor.augmentations
        end_sizes = least_end_sizes(data, predictor, other_days, self._seed) if predictor else {}
        return SkillRecord(
            fingerprint=wanted,
            timing=self._preset.timing,
            mask_predictor=predictor.card.fingerprint if predictor else "",
            start_states=data.joints[data.is_start].astype(float).round(5).tolist(),
            start_views=start_views(data, predictor) if predictor else {},
            often_hidden=often_hidden(data, predictor.card.objects) if predictor else [],
            least_end_sizes=end_sizes,
            least_detail=least_detail(data, list(self._robot.cameras)),
            joint_band=joint_band(data),
            provenance=Provenance(
                code_version=f"{version('skillweave')}+{source_digest(Path(__file__).parents[1])}",
                seed=self._seed,
                preset=self._preset.model_dump(mode="json"),
                episodes=sorted(map(episode_name, self._source(subtask).episodes)),
            ),
            **SkillRecord.about(subtask, self._robot),
        )

    def _predictor_card(self) -> MaskPredictorCard:
        """One predictor learns from all the task's episodes, and each skill keeps a copy."""
        preset = self._preset
        with distributed.leader_first():
            contents = [source.fingerprint() for source in self._labelled_sources()]
        ingredients = contents, preset.mask_predictor, preset.aligner, preset.optimiser, self._seed
        return MaskPredictorCard(
            fingerprint=fingerprint([], ingredients),
            embodiment=Embodiment.of(self._robot),
            image_size=preset.image_size,
            image_shape=self._canvas.shape,
            objects=self._task.objects,
            channels=preset.mask_predictor.channels,
            stride=preset.mask_predictor.stride,
            balances_white=preset.mask_predictor.balances_white,
            aligns_views=preset.aligner is not None,
        )

    def _predictor(self, card: MaskPredictorCard) -> Path:
        """The folder of this predictor, which is trained unless some skill already has it."""
        work = self._work(MASK_PREDICTOR, card.fingerprint)
        # Those of `compare` count too.
        owners = (
            []
            if self._force
            else [self._folder.root / "policies", *self._folder.comparison.glob("*")]
        )
        copies = [copy for owner in owners for copy in sorted(owner.glob(f"*/{MASK_PREDICTOR}"))]
        for folder in [work / FINISHED, *copies]:
            with suppress(SkillWeaveError):
                if MaskPredictorCard.load(folder, self._robot).fingerprint == card.fingerprint:
                    return folder
        with distributed.leader_first():
            datasets = [source.load_learnt() for source in self._labelled_sources()]
        preset = self._preset
        network = train_mask_network(card, datasets, preset, work, self._seed)
        if preset.aligner is not None:
            network.aligners = train_aligners(
                card, self._robot, datasets, preset.aligner, preset.optimiser, work, self._seed
            )
        if distributed.is_leader():
            with staged(work / FINISHED) as draft:
                write_model(draft, card, network)
                shutil.copytree(work / CURVES, draft / CURVES)
        distributed.wait_for_all()
        return work / FINISHED

    def _holds(self, folder: Path, subtask: Subtask, wanted: str) -> bool:
        try:
            skill = load_skill(self._robot, subtask, folder)
        except SkillWeaveError:
            return False
        return skill.record.fingerprint == wanted and folder / TIME_LEFT in skill.cards

    def _trainable(self, subtasks: Sequence[Subtask]) -> list[Subtask]:
        """Without those that were never demonstrated, and run as they are."""
        return [s for s in subtasks if s.needs_training or self._folder.episodes(s.name)]

    def _work(self, name: str, wanted: str) -> Path:
        return self._folder.cache / f"{name}-{wanted}"

    def _labelled_sources(self) -> list[DatasetSource]:
        # The labels belong to the pictures as they were recorded.
        return [
            replace(self._source(s), is_inpainted=False)
            for s in self._trainable(self._task.subtasks)
        ]

    @cached_property
    def _canvas(self) -> Canvas:
        """One for the whole task, since its sub-tasks share a mask predictor."""
        first = required_episodes(self._folder, self._trainable(self._task.subtasks)[0].name)[0]
        return canvas_for(first, self._robot, self._preset.image_size)

    def _source(self, subtask: Subtask) -> DatasetSource:
        return DatasetSource(
            self._folder,
            subtask.name,
            self._robot,
            self._task.objects if self._task.masked_objects else [],
            self._canvas,
            self._preset.timing,
            is_inpainted=subtask.vision == "inpaint",
            trimming=self._preset.trimming,
            most_left_out=self._preset.most_left_out,
        )
