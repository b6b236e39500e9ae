"""The paper's comparisons for one task: vision modes on guided sub-tasks, and ways of chaining."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillweave.demonstrations import collect
from skillweave.evaluation import composition_efficiency, failures, measure
from skillweave.labelling import Labeller
from skillweave.project import Project
from skillweave.report.comparison import Row, write_comparison
from skillweave.results import interval
from skillweave_collect.labelling.episodes import TRUE_MASKS
from skillweave_core.files import MASK_PREDICTOR, fingerprint, staged
from skillweave_core.task import Subtask
from skillweave_policy.preset import Preset
from skillweave_policy.training.pretrained import find_pretrained
from skillweave_policy.training.task import TaskTrainer

DATA_SEED = 0  # for demonstrations and training, as in `pipeline`
# The paper does not say when its terminal phase begins, so it gets both an early and a late one.
PAPER_RULES: dict[str, dict[str, Any]] = {
    "paper's steering, from 0.9 s": {"rule": "paper", "terminal_s": 0.9},
    "paper's steering, from 0.3 s": {"rule": "paper", "terminal_s": 0.3},
}
SWEEP = {"candidates": (1, 4, 16, 64), "neighbours": (1, 5, 20)}


@dataclass(frozen=True)
class Comparison:
    """Every policy gets the same preset, and every rollout the same `seeds`."""

    project: Project
    preset: Preset
    seeds: range

    def run(self, demonstrations: int, sweep: bool) -> None:
        """Each model and each figure is kept as it is finished, and made again only if stale."""
        if self.preset.training.pretrained is not None:
            find_pretrained(self.preset.training.pretrained)  # fail before the long work
        collect(self.project, self.project.subtasks(None), demonstrations, DATA_SEED)
        variants = {name: self._variant(name) for name in ("mask", "mask_paper", "raw", "inpaint")}
        usual, own = self.project.folder.all_masks, variants["mask"].folder.all_masks
        if usual.exists() and not own.exists():  # those that are true need not be made again
            with staged(own) as draft:
                shutil.copytree(usual, draft)
        Labeller(variants["inpaint"], TRUE_MASKS).run()
        tables = {"Vision": [*self._vision(variants)]}
        tables["Chaining"] = [*self._chaining(variants["mask"], "our", own_rule=True)]
        tables["Chaining"] += self._chaining(variants["mask_paper"], "paper's", own_rule=False)
        if sweep:
            tables["Steering"] = [*self._sweep(variants["mask"])]
        write_comparison(self.project, self.preset, self.seeds, tables)

    def _variant(self, vision: str) -> Project:
        """The task with this vision mode wherever a person was in view."""
        # Elsewhere, the paper's policies see raw pictures, and ours see masks.
        modes = {"kinesthetic": vision, "teleop": "raw" if vision == "mask_paper" else "mask"}
        task = self.project.task
        subtasks = [s.model_copy(update={"vision": modes[s.modality]}) for s in task.subtasks]
        folder = replace(self.project.folder, variant=vision)
        return replace(_with_subtasks(self.project, subtasks), folder=folder)

    def _vision(self, variants: dict[str, Project]) -> Iterator[Row]:
        for vision, variant in variants.items():
            for subtask in variant.task.subtasks:
                if subtask.modality == "kinesthetic":
                    for room in ("usual room", "changed room"):
                        found = self._measured(variant, [subtask], room == "changed room")
                        yield Row(f"{subtask.name}, {room}", vision, **found)

    def _chaining(self, variant: Project, whose: str, own_rule: bool) -> Iterator[Row]:
        alone = [self._measured(variant, [subtask]) for subtask in variant.task.subtasks]
        for subtask, found in zip(variant.task.subtasks, alone, strict=True):
            yield Row(f"{whose} policies", f"{subtask.name} alone", **found)
        rules = {"naive chaining": {"enabled": False}, **PAPER_RULES}
        for name, settings in (rules | {"our steering": {}} if own_rule else rules).items():
            found = self._measured(variant, _steered(variant, settings))
            rates = [part["rate"] for part in alone]
            efficiency = composition_efficiency(found["rate"], rates) if all(rates) else None
            yield Row(f"{whose} policies", name, **found, efficiency=efficiency)

    def _sweep(self, variant: Project) -> Iterator[Row]:
        for key, values in SWEEP.items():
            for value in values:
                found = self._measured(variant, _steered(variant, {key: value}))
                yield Row(key, str(value), **found)

    def _measured(
        self, variant: Project, chain: Sequence[Subtask], changed_room: bool = False
    ) -> dict[str, Any]:
        models = self._trained(variant, chain)
        key = fingerprint(models, chain, variant.robot, self.seeds, changed_room)
        kept = self.project.folder.comparison / "measured" / f"{key}.json"
        if not kept.exists():
            project, policies = _with_subtasks(variant, chain), variant.folder.policies
            (rollouts,) = measure(project, policies, [chain], self.seeds, True, changed_room)
            successes = [rollout.succeeded for rollout in rollouts]
            found = {"rate": sum(successes) / len(successes), "interval": interval(successes)}
            with staged(kept) as draft:
                draft.write_text(json.dumps(found | {"failures": failures(rollouts)}))
        return dict(json.loads(kept.read_text()))

    def _trained(self, variant: Project, chain: Sequence[Subtask]) -> list[Path]:
        """The folders of the models that this chain needs."""
        names = [subtask.name for subtask in chain]
        names += [MASK_PREDICTOR] * any(subtask.uses_masks for subtask in chain)
        # Models that may be the same are taken over. The trainer replaces any that is not.
        for name in names:
            for source in (self.project.folder, replace(self.project.folder, variant="mask")):
                is_shared = variant.folder.variant == "mask" or name == MASK_PREDICTOR
                own, other = variant.folder.policies / name, source.policies / name
                if is_shared and other.exists() and not own.exists():
                    with staged(own) as draft:
                        shutil.copytree(other, draft)
        trainer = TaskTrainer(variant.task, variant.robot, variant.folder, self.preset, DATA_SEED)
        trainer.train(chain)
        return [variant.folder.policies / name for name in names]


def _with_subtasks(project: Project, subtasks: Sequence[Subtask]) -> Project:
    return replace(project, task=project.task.model_copy(update={"subtasks": tuple(subtasks)}))


def _steered(project: Project, settings: dict[str, Any]) -> list[Subtask]:
    """The last sub-task has nothing to steer towards, and ends the same way in every chain."""
    *steered, last = project.task.subtasks
    changed = [subtask.steering.model_copy(update=settings) for subtask in steered]
    pairs = zip(steered, changed, strict=True)
    return [*(subtask.model_copy(update={"steering": new}) for subtask, new in pairs), last]
