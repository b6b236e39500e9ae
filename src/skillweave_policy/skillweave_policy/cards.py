"""The JSON that describes a saved network. Reading it needs no torch."""

import hashlib
import json
from abc import abstractmethod
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.settings import Settings, validate
from skillweave_core.task import MASKED_VISION, Vision
from skillweave_policy.canvas import Canvas
from skillweave_policy.inputs import TOOL_FEATURES
from skillweave_policy.mask_moments import GEOMETRY_FEATURES, SHAPE_FEATURES
from skillweave_policy.preset import Architecture, Channels, ImageSize, Levels, Stride, Timing

FORMAT_VERSION = 2
CARD_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
# Format 1 kept these in the policy's card. They are now the skill's.
SKILL_KEYS_OF_FORMAT_1 = ("subtask", "object", "mask_predictor", "start_states", "start_views")
LONGEST_ZEROS = 2**16  # bytes; no trained weights hold so many, but a file after a power cut may


def damaged_weights(folder: Path) -> SkillWeaveError:
    return SkillWeaveError(
        f"{folder / WEIGHTS_FILE} is missing, damaged or from another model. Restore it, or run "
        "`skillweave train`."
    )


def weights_digest(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()


def read_versioned(path: Path) -> dict[str, Any]:
    """A JSON object in a format that this release knows."""
    try:
        content = dict(json.loads(path.read_bytes()))
        is_newer = content["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise SkillWeaveError(
            f"{path} is missing or damaged ({error}). Restore it, or run `skillweave train`."
        ) from error
    if is_newer:
        raise SkillWeaveError(f"{path} has a newer format. Upgrade SkillWeave.")
    return content


class Embodiment(Settings):
    """What a network assumes of the robot."""

    robot: str
    arm_joints: list[str]
    hand_joints: list[str]
    cameras: list[str]
    rate_hz: float
    kinematics: bool = True

    @classmethod
    def of(cls, robot: Robot) -> Self:
        return cls(
            robot=robot.name,
            arm_joints=robot.arm.names,
            hand_joints=robot.hand.names,
            cameras=list(robot.cameras),
            rate_hz=robot.rate_hz,
            kinematics=robot.has_kinematics,
        )

    @property
    def joint_count(self) -> int:
        return len(self.arm_joints + self.hand_joints)

    @property
    def state_features(self) -> int:
        return TOOL_FEATURES * self.kinematics + 3 * self.joint_count

    @property
    def measured_joints(self) -> slice:
        """Where they are among the state's features."""
        first = TOOL_FEATURES * self.kinematics
        return slice(first, first + self.joint_count)

    def require_match(self, robot: Robot, folder: Path) -> None:
        trained = dict(self)
        for key, value in Embodiment.of(robot):
            if trained[key] != value:
                raise SkillWeaveError(
                    f"{folder} was trained with {key} {trained[key]}, but the robot file has "
                    f"{value}. Use the robot file it was trained with, or train it again."
                )


class Card(Settings):
    """`objects` are those whose masks the network takes or makes."""

    format_version: int = FORMAT_VERSION
    # Of the data and settings it was trained with, to tell whether it is up to date.
    fingerprint: str
    weights_digest: str = ""
    embodiment: Embodiment
    # Without a height and a width, pictures are stretched to a square of `image_size`.
    image_size: ImageSize
    image_shape: tuple[ImageSize, ImageSize] | None = None
    objects: list[str]

    @property
    def canvas(self) -> Canvas:
        square = Canvas(self.image_size, self.image_size, keeps_aspect=False)
        return Canvas(*self.image_shape) if self.image_shape else square

    @property
    @abstractmethod
    def widest_layer(self) -> int:
        """In channels."""

    @property
    def mask_count(self) -> int:
        """As `stack_masks` gives them."""
        return len(self.embodiment.cameras) * max(1, len(self.objects))

    @property
    def geometry_features(self) -> int:
        return self.mask_count * GEOMETRY_FEATURES

    @classmethod
    def load(cls, folder: Path, robot: Robot) -> Self:
        """One whose weights are whole, and that fits the robot."""
        card = validate(read_versioned(folder / CARD_FILE), cls, source=folder / CARD_FILE)
        path = folder / WEIGHTS_FILE
        weights = path.read_bytes() if path.is_file() else b""
        if card.weights_digest:
            is_whole = weights_digest(weights) == card.weights_digest
        else:
            is_whole = bytes(min(LONGEST_ZEROS, len(weights) // 4)) not in weights
        # A damaged card could ask for a network that fills the memory.
        if not is_whole or len(weights) < card.widest_layer**2:
            raise damaged_weights(folder)
        card.embodiment.require_match(robot, folder)
        return card


class MaskPredictorCard(Card):
    channels: Levels
    stride: Stride = 1
    balances_white: bool = False
    # Whether it also holds aligners, which each policy that sees crops takes over.
    aligns_views: bool = False

    @property
    def widest_layer(self) -> int:
        return max(self.channels)


class TimeLeftCard(Card):
    width: Channels

    @property
    def widest_layer(self) -> int:
        return self.width


class PolicyCard(Card):
    vision: Vision
    model: Architecture
    timing: Timing
    aligns_views: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, content: Any) -> Any:
        if not isinstance(content, dict) or "object" not in content:
            return content
        objects = [content["object"]] if content.get("vision") in MASKED_VISION else []
        own = {key: value for key, value in content.items() if key not in SKILL_KEYS_OF_FORMAT_1}
        return own | {"objects": objects}

    @model_validator(mode="after")
    def _chunk_fits_the_unet(self) -> Self:
        self.model.require_fit(self.timing.chunk_ticks)
        return self

    @property
    def sees_crops(self) -> bool:
        return self.model.sees_crops(self.vision)

    @property
    def geometry_features(self) -> int:
        return self.mask_count * (GEOMETRY_FEATURES + SHAPE_FEATURES * self.sees_crops)

    @property
    def widest_layer(self) -> int:
        return max(self.model.unet_channels)
