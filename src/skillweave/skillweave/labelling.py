"""Wires the label stage to the twin's true masks and to torch's device."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skillweave_collect.labelling import labeller
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_core.mask_record import Segmenter
from skillweave_core.masks import LabelledImage
from skillweave_core.task_data import TaskData

CHOICES = {"auto": None, "twin": Segmenter.TWIN, "sam2": Segmenter.SAM2, "sam3": Segmenter.SAM3}


class Labeller(labeller.Labeller):
    """`segmenter` is auto, twin, sam2 or sam3."""

    def __init__(
        self,
        data: TaskData,
        segmenter: str = "auto",
        model: str | None = None,
        stride: int | None = None,
        refresh: bool = False,
    ) -> None:
        if segmenter not in CHOICES:
            raise SkillWeaveError(f"{segmenter!r} is no segmenter. Choose from {list(CHOICES)}.")
        super().__init__(
            data,
            CHOICES[segmenter],
            model,
            stride,
            refresh,
            true_masks=_true_masks,
            torch_placement=_torch_placement,
        )


def _true_masks(data: TaskData, episode: Path, objects: list[str]) -> Iterable[LabelledImage]:
    require_extras("Labelling episodes of the twin", "twin")
    from skillweave_sim.recording import true_masks
    from skillweave_sim.scenes import scene_for
    from skillweave_sim.shared_twin import shared_twin

    return true_masks(*shared_twin(data.robot, scene_for(data.task)), episode, objects)


def _torch_placement() -> tuple[Any, Any]:
    from skillweave_policy.storage import best_device, fastest_dtype

    return best_device(), fastest_dtype(best_device())
