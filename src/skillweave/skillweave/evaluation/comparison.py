"""The paper's comparisons for one task: vision modes on guided sub-tasks, and ways of chaining."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

import skillweave
import skillweave_core
import skillweave_hw
import skillweave_policy
import skillweave_sim
from skillweave.demonstrations import collect
from skillweave.evaluation.success import Conditions, composition_efficiency, first_failure, measure
from skillweave.labelling import Labeller
from skillweave.project import Project
from skillweave.report.comparison import Row, write_comparison
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import fingerprint, source_digest, staged
from skillweave_core.mask_record import Segmenter
from skillweave_core.plugins import Plugin
from skillweave_core.settings import Settings
from skillweave_core.task import Subtask
from skillweave_policy.preset import Preset
from skillweave_policy.training.pretrained import require_pretrained
from skillweave_policy.training.task import TaskTrainer
from skillweave_sim.scenes import scene_for

DATA_SEED = 0  # for demonstrations and training, as in `pipeline`
PACKAGES = skillweave, skillweave_core, skillweave_hw, skillweave_policy, skillweave_sim
CODE = source_digest(*(Path(package.__path__[0]) for package in PACKAGES))
NO_RECOVERY, RETRYING = {"enabled": False}, {"enabled": True, "retries": 2}
# Steering and recovery, over the task file's. The paper does not say when its terminal phase
# begins, so it gets both an early and a late one.
Method = tuple[dict[str, Any], dict[str, Any]]
PUBLISHED: dict[str, Method] = {
    "naive chaining": ({"enabled": False}, NO_RECOVERY),
    **{
        f"paper's steering, from {seconds} s": (
            {"rule": Plugin(use="paper"), "objects": False, "terminal_s": seconds},
            NO_RECOVERY,
        )
        for seconds in (0.9, 0.3)
    },
}
OURS: dict[str, Method] = {
    "our steering, joints only": ({"objects": False}, NO_RECOVERY),
    "our steering, with objects": ({"objects": True}, NO_RECOVERY),
    "our steering, stopping at trouble": ({}, {"enabled": True, "retries": 0}),
    "our steering, with two retries": ({}, RETRYING),
}
SWEEP = {"candidates": (1, 4, 16, 64), "neighbours": (1, 5, 20)}


class Measurement(Settings):
    """By seed, the first failure, or nothing for a success, and whether the task's last goal held.

    `retried` are the seeds that had a retry.
    """

    causes: dict[int, str]
    goals: dict[int, bool]
    retried: list[int]

    def updated(self, other: Self) -> Self:
        changes = {"causes": self.causes | other.causes, "goals": self.goals | other.goals}
        return self.model_copy(update=changes)


USUAL = Conditions()


@dataclass(frozen=True)
class Comparison:
    """Every policy gets the same preset, and every rollout the same `seeds`."""

    project: Project
    preset: Preset
    seeds: range

    def run(self, demonstrations: int, sweep: bool) -> None:
        """Each model and each figure is kept as it is finished, and made again only if stale."""
        self.project.subtasks([s.name for s in self.project.task.subtasks])  # all must be taught
        if bare := [subtask.name for subtask in self.project.task.subtasks if not subtask.objects]:
            raise SkillWeaveError(f"The mask modes need an object. Give {bare[0]} one.")
        require_pretrained(self.preset, ["raw"])
        collect(self.project, self.project.subtasks(None), demonstrations, DATA_SEED)
        variants = {name: self._variant(name) for name in ("mask", "mask_paper", "raw", "inpaint")}
        usual, own = self.project.folder.all_masks, variants["mask"].folder.all_masks
        if usual.exists() and not own.exists():  # those that are true need not be made again
            with staged(own) as draft:
                shutil.copytree(usual, draft)
        Labeller(variants["inpaint"], Segmenter.TWIN).run()
        tables = {"Vision": [*self._vision(variants)]}
        tables["Chaining"] = [*self._chaining(variants["mask"], "our", PUBLISHED | OURS)]
        tables["Chaining"] += self._chaining(variants["mask_paper"], "paper's", PUBLISHED)
        if sweep:
            tables["Steering"] = [*self._sweep(variants["mask"])]
        write_comparison(self.project, self.preset, self.seeds, tables)

    def _variant(self, vision: str) -> Project:
        """The task with this vision mode wherever a person was in view."""
        # Elsewhere, the paper's policies see raw pictures, and ours see masks.
        modes = {"kinesthetic": vision, "teleop": "raw" if vision == "mask_paper" else "mask"}
        task = self.project.task
        subtasks = [
            _changed(s, recovery=NO_RECOVERY).model_copy(update={"vision": modes[s.modality]})
            for s in task.subtasks
        ]
        folder = replace(self.project.folder, variant=vision)
        return replace(self.project.with_subtasks(subtasks), folder=folder)

    def _vision(self, variants: dict[str, Project]) -> Iterator[Row]:
        rooms = {"usual room": USUAL}
        if scene_for(self.project.task).is_lab:
            rooms["shaken"] = Conditions(shaken=True)
        else:
            rooms["changed room"] = Conditions(changed_room=True)
        for vision, variant in variants.items():
            guided = [s for s in variant.task.subtasks if s.modality == "kinesthetic"]
            for subtask, (room, conditions) in product(guided, rooms.items()):
                found = self._measured(variant, [subtask], conditions)
                yield Row(f"{subtask.name}, {room}", vision, found.causes)

    def _chaining(self, variant: Project, whose: str, methods: dict[str, Method]) -> Iterator[Row]:
        setting, subtasks = f"{whose} policies", variant.task.subtasks
        alone = [
            Row(setting, f"{s.name} alone", self._measured(variant, [s]).causes) for s in subtasks
        ]
        yield from alone
        rates = [row.rate for row in alone]
        naive = self._chained(variant, PUBLISHED["naive chaining"]).causes
        for name, method in methods.items():
            found = self._chained(variant, method)
            row = Row(setting, name, found.causes, found.goals, naive)
            efficiency = composition_efficiency(row.rate, rates) if all(rates) else None
            yield replace(row, efficiency=efficiency)

    def _sweep(self, variant: Project) -> Iterator[Row]:
        for key, values in SWEEP.items():
            for value in values:
                found = self._chained(variant, ({key: value}, NO_RECOVERY))
                yield Row(key, str(value), found.causes, found.goals)

    def _chained(self, variant: Project, method: Method) -> Measurement:
        """Retries change nothing until there is trouble, so other seeds are rolled out once."""
        steering, recovery = method
        chain = _chain(variant, method)
        is_usual = [s.steering for s in chain] == [s.steering for s in variant.task.subtasks]
        if recovery in (RETRYING, NO_RECOVERY) or not is_usual:
            return self._measured(variant, chain)
        retrying = self._measured(variant, _chain(variant, (steering, RETRYING)))
        return retrying.updated(self._measured(variant, chain, only=retrying.retried))

    def _measured(
        self,
        variant: Project,
        chain: Sequence[Subtask],
        conditions: Conditions = USUAL,
        only: Sequence[int] | None = None,
    ) -> Measurement:
        models, seeds = self._trained(variant, chain), self.seeds if only is None else only
        key = fingerprint(models, chain, variant.robot, variant.task.scene, seeds, conditions, CODE)
        kept = self.project.folder.comparison / "measured" / f"{key}.json"
        if not seeds:
            return Measurement(causes={}, goals={}, retried=[])
        with suppress(OSError, ValueError):  # one that is missing or damaged is measured again
            return Measurement.model_validate_json(kept.read_bytes())
        project, policies = variant.with_subtasks(chain), variant.folder.policies
        (rollouts,) = measure(project, policies, [[s.name for s in chain]], seeds, conditions)
        found = Measurement(
            causes={r.seed: "" if r.succeeded else first_failure(r) for r in rollouts},
            goals={r.seed: bool(r.goal) for r in rollouts},
            retried=[r.seed for r in rollouts if any(d.retry for d in r.decisions)],
        )
        with staged(kept) as draft:
            draft.write_text(found.model_dump_json())
        return found

    def _trained(self, variant: Project, chain: Sequence[Subtask]) -> list[Path]:
        """The folders of the skills that this chain needs."""
        names = [subtask.name for subtask in chain]
        # Skills that may be the same are taken over. The trainer replaces any that is not.
        for name in names if variant.folder.variant == "mask" else ():
            own, other = variant.folder.policies / name, self.project.folder.policies / name
            if other.exists() and not own.exists():
                with staged(own) as draft:
                    shutil.copytree(other, draft)
        trainer = TaskTrainer(variant.task, variant.robot, variant.folder, self.preset, DATA_SEED)
        trainer.train(chain)
        return [variant.folder.policies / name for name in names]


def _chain(project: Project, method: Method) -> list[Subtask]:
    """The last sub-task has nothing to steer towards, and ends the same way in every chain."""
    (*steered, last), (steering, recovery) = project.task.subtasks, method
    changed = [_changed(subtask, steering=steering, recovery=recovery) for subtask in steered]
    return [*changed, _changed(last, recovery=recovery)]


def _changed(subtask: Subtask, **sections: dict[str, Any]) -> Subtask:
    parts = {name: getattr(subtask, name).model_copy(update=new) for name, new in sections.items()}
    return subtask.model_copy(update=parts)
