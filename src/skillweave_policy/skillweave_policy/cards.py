"""The JSON that describes a saved model. Reading it needs no torch."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.settings import Settings, validate
from skillweave_core.task import MASKED_VISION, Subtask, Vision
from skillweave_policy.preset import Architecture, ImageSize, Levels, Timing

FORMAT_VERSION = 1
CARD_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"


def damaged_weights(folder: Path) -> SkillWeaveError:
    return SkillWeaveError(
        f"{folder / WEIGHTS_FILE} is missing, damaged or from another model. Restore it, or run "
        "`skillweave train`."
    )


class Embodiment(Settings):
    """What a model assumes of the robot."""

    robot: str
    arm_joints: list[str]
    hand_joints: list[str]
    cameras: list[str]
    rate_hz: float

    @classmethod
    def of(cls, robot: Robot) -> Self:
        return cls(
            robot=robot.name,
            arm_joints=robot.arm.names,
            hand_joints=robot.hand.names,
            cameras=list(robot.cameras),
            rate_hz=robot.rate_hz,
        )


class Card(Settings):
    format_version: int = FORMAT_VERSION
    # Of the data and settings it was trained with, to tell whether it is up to date.
    fingerprint: str
    embodiment: Embodiment
    image_size: ImageSize

    @property
    @abstractmethod
    def widest_layer(self) -> int:
        """In channels."""

    @classmethod
    def load(cls, folder: Path, robot: Robot) -> Self:
        path = folder / CARD_FILE
        try:
            content = json.loads(path.read_bytes())
            is_newer = content["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise SkillWeaveError(
                f"{path} is missing or damaged ({error}). Restore it, or run `skillweave train`."
            ) from error
        if is_newer:
            raise SkillWeaveError(f"{path} has a newer format. Upgrade SkillWeave.")
        card = validate(content, cls, source=path)
        # A damaged card could ask for a network that fills the memory, before any weights are read.
        weights = folder / WEIGHTS_FILE
        if not weights.is_file() or weights.stat().st_size < card.widest_layer**2:
            raise damaged_weights(folder)
        for key, value in Embodiment.of(robot):
            if (trained := getattr(card.embodiment, key)) != value:
                raise SkillWeaveError(
                    f"{folder} was trained with {key} {trained}, but the robot file has {value}. "
                    "Use the robot file it was trained with, or train it again."
                )
        return card


class MaskPredictorCard(Card):
    objects: list[str]
    channels: Levels

    @property
    def widest_layer(self) -> int:
        return max(self.channels)


class PolicyCard(Card):
    subtask: str
    object: str
    vision: Vision
    model: Architecture
    timing: Timing
    # The fingerprint of the one whose masks it was trained on, if any.
    mask_predictor: str = ""
    # The measured joints at the start of each demonstration.
    start_states: list[list[float]] = Field(min_length=2)
    # If the policy uses masks: by object, its `whereabouts` at each of those starts.
    start_views: dict[str, list[list[float | None]]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        self.model.require_fit(self.timing.chunk_ticks)
        robot, count = self.embodiment, len(self.start_states)
        joints, view = len(robot.arm_joints + robot.hand_joints), 3 * len(robot.cameras)
        views_fit = all([*map(len, rows)] == [view] * count for rows in self.start_views.values())
        if not views_fit or {*map(len, self.start_states)} != {joints}:
            raise ValueError("its start states are damaged; restore it, or run `skillweave train`")
        return self

    @property
    def widest_layer(self) -> int:
        return max(self.model.unet_channels)

    @property
    def uses_masks(self) -> bool:
        return self.vision in MASKED_VISION

    @classmethod
    def load_for(cls, subtask: Subtask, policies: Path, robot: Robot) -> Self:
        card = cls.load(policies / subtask.name, robot)
        for key in ("object", "vision"):
            if getattr(card, key) != (
                wanted := subtask.objects[0] if key == "object" else subtask.vision
            ):
                raise SkillWeaveError(
                    f"The {subtask.name} policy was trained with {key} {getattr(card, key)}, but "
                    f"the task file has {wanted}. Run `skillweave train` again."
                )
        return card
