"""The preset file: network sizes, planning times and training budgets."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from skillweave_core.settings import Settings

REFERENCE_FRAMES = 20_000

Channels = Annotated[int, Field(ge=8, le=4096, multiple_of=8)]
ImageSize = Annotated[int, Field(ge=32, le=512, multiple_of=32)]
Levels = Annotated[tuple[Channels, ...], Field(min_length=2, max_length=5)]


class Architecture(Settings):
    resnet_stages: int = Field(ge=1, le=4)
    visual_features: Channels
    condition_features: Channels
    unet_channels: Levels
    unet_blocks: int = Field(ge=1, le=4)
    unet_kernel: int = Field(ge=1, le=9)
    sampling_steps: int = Field(ge=1, le=100)

    def require_fit(self, chunk_ticks: int) -> None:
        """Raise the ValueError of a validator unless each level can halve the chunk."""
        if chunk_ticks % (factor := 2 ** (len(self.unet_channels) - 1)):
            raise ValueError(f"with these unet_channels, make chunk_ticks a multiple of {factor}")


class Timing(Settings):
    """How plans overlap, in ticks of the robot's rate.

    observation   |--- committed ---|-------------- chunk --------------|
    next one                  |--- committed ---|
                  |- replan --|     |- replan --| is played, and the rest only if a plan is late
    """

    committed_ticks: int = Field(ge=1, le=64)
    chunk_ticks: int = Field(ge=2, le=128)
    replan_ticks: PositiveInt

    @model_validator(mode="after")
    def _plans_overlap(self) -> Self:
        if not self.committed_ticks <= self.replan_ticks <= self.chunk_ticks:
            raise ValueError("keep committed_ticks <= replan_ticks <= chunk_ticks")
        return self


class Budget(Settings):
    steps: PositiveInt
    batch: int = Field(ge=2, le=4096)
    learning_rate: PositiveFloat

    def for_frames(self, frames: int) -> Self:
        """Steps grow with the root of the data, from half to twice those of the preset."""
        factor = min(max((frames / REFERENCE_FRAMES) ** 0.5, 0.5), 2)
        return self.model_copy(update={"steps": max(1, round(self.steps * factor))})


class Training(Settings):
    """Steps are for a sub-task of `REFERENCE_FRAMES` frames."""

    # A Hugging Face repository, a safetensors file, or null to start from random weights.
    pretrained: str | None
    whole_network: Budget
    # Afterwards, cheap steps on the stored features of up to `frozen_samples` pictures.
    frozen_encoder: Budget | None = None
    frozen_samples: PositiveInt = 24000


class MaskPredictorPreset(Settings):
    channels: Levels
    training: Budget


class Preset(Settings):
    image_size: ImageSize
    model: Architecture
    timing: Timing
    training: Training
    mask_predictor: MaskPredictorPreset

    @model_validator(mode="after")
    def _chunk_fits_the_unet(self) -> Self:
        self.model.require_fit(self.timing.chunk_ticks)
        return self
