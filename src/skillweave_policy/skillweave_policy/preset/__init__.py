"""A preset: every choice that training makes. What a preset file leaves out has its value here."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from skillweave_core.settings import Settings
from skillweave_policy.preset.augmentations import MaskAugmentations, PolicyAugmentations, Share

Channels = Annotated[int, Field(ge=8, le=4096, multiple_of=8)]
ImageSize = Annotated[int, Field(ge=32, le=512, multiple_of=32)]
Stride = Annotated[int, Field(ge=1, le=2)]
Levels = Annotated[tuple[Channels, ...], Field(min_length=2, max_length=5)]


class Architecture(Settings):
    # With `vision: mask`, a crop of this size around each object takes the ResNet's place.
    crop_size: Annotated[int, Field(ge=8, le=64, multiple_of=4)] | None = None
    # With crops, whether a hidden object is taken to be where it was when the skill began.
    recalls_hidden: bool = False
    # How many stages of the ResNet-18 are used.
    resnet_stages: int = Field(ge=1, le=4)
    # For each object in each view.
    visual_features: Channels
    # The size of the vector that conditions the U-Net.
    condition_features: Channels
    # For each level of the U-Net.
    unet_channels: Levels
    # In each level.
    unet_blocks: int = Field(ge=1, le=4)
    # In ticks.
    unet_kernel: int = Field(ge=1, le=9)
    # Of DDIM, in each plan.
    sampling_steps: int = Field(ge=1, le=100)
    # Whether the hand's targets are offsets from the last committed one, as the arm's always are.
    hand_offsets: bool = False
    # Of the diffusion, in training.
    noise_levels: int = Field(default=100, ge=2, le=1000)
    # The share of the condition's hidden features that training drops.
    dropout: float = Field(default=0.1, ge=0, lt=1)

    def sees_crops(self, vision: str) -> bool:
        return vision == "mask" and self.crop_size is not None

    def require_fit(self, chunk_ticks: int) -> None:
        """Raise the ValueError of a validator unless each level can halve the chunk."""
        if self.sampling_steps > self.noise_levels:
            raise ValueError("keep sampling_steps at or below noise_levels")
        if chunk_ticks % (factor := 2 ** (len(self.unet_channels) - 1)):
            raise ValueError(f"with these unet_channels, make chunk_ticks a multiple of {factor}")


class Timing(Settings):
    """How plans overlap, in ticks of the robot's rate.

    observation   |--- committed ---|-------------- chunk --------------|
    next one                  |--- committed ---|
                  |- replan --|     |- replan --| is played, and the rest only if a plan is late
    """

    # Those after an observation whose targets are fixed while its plan is made.
    committed_ticks: int = Field(ge=1, le=64)
    # The length of a plan.
    chunk_ticks: int = Field(ge=2, le=128)
    # From one plan to the next.
    replan_ticks: PositiveInt

    @model_validator(mode="after")
    def _plans_overlap(self) -> Self:
        if not self.committed_ticks <= self.replan_ticks <= self.chunk_ticks:
            raise ValueError("keep committed_ticks <= replan_ticks <= chunk_ticks")
        return self


class Budget(Settings):
    # Of the optimiser.
    steps: PositiveInt
    # Samples in each step.
    batch: int = Field(ge=2, le=4096)
    # At its peak.
    learning_rate: PositiveFloat


class CropBudget(Budget):
    steps: PositiveInt = 10_000
    batch: int = Field(default=128, ge=2, le=4096)
    learning_rate: PositiveFloat = 2e-3


class Optimiser(Settings):
    """AdamW. Its rate warms up and then falls to zero, which also averages the weights."""

    # AdamW's two rates of averaging.
    betas: tuple[Annotated[Share, Field(lt=1)], Annotated[Share, Field(lt=1)]] = (0.9, 0.98)
    # AdamW's.
    weight_decay: NonNegativeFloat = 0.05
    # Of the steps.
    warm_up_share: float = Field(default=0.05, gt=0, lt=1)
    # Of the learning rate, for the pretrained encoder, which needs less change than fresh weights.
    encoder_rate_share: NonNegativeFloat = 0.3
    # Larger gradients are scaled down to this.
    max_gradient_norm: PositiveFloat = 1.0


class Trimming(Settings):
    """How much is kept of the final rest, of a pause of over 2 s, and of a correction's waits."""

    # What is kept of the rest at an episode's end.
    final_rest_s: NonNegativeFloat = 0.4
    # What is kept of a pause.
    longest_wait_s: PositiveFloat = 0.15


class SpreadFloors(Settings):
    """The least spread that normalisation assumes. Idle joints and fixed objects have none."""

    # Of the tool.
    position: PositiveFloat = 0.01
    # Of joints, and of the tool's rotation.
    angle: PositiveFloat = 0.05
    # Of differences between joints and their targets.
    motion: PositiveFloat = 0.01
    # Of the arm's targets in a chunk.
    arm_step: PositiveFloat = 0.002
    # Of the hand's targets in a chunk.
    hand_step: PositiveFloat = 0.01
    # Of a mask's place and size, in half-widths of the image.
    geometry: PositiveFloat = 0.02


class Training(Settings):
    """Steps are for a sub-task of `reference_frames` frames."""

    # A Hugging Face repository, a safetensors file, or null to start from random weights.
    pretrained: str | None
    # The first steps, which train the encoder too.
    whole_network: Budget
    # Afterwards, cheap steps on the stored features of up to `frozen_samples` pictures.
    frozen_encoder: Budget | None = None
    # How many pictures' features or crops are stored.
    frozen_samples: PositiveInt = 24000
    # Instead of both, for a policy that sees crops. They are cut from as many pictures.
    on_crops: CropBudget = CropBudget()
    # The steps are for a sub-task of so many frames. Null keeps them as they are, whatever the
    # number.
    reference_frames: PositiveInt | None = 20_000
    # Draws of noise for each picture, since they cost less than it does.
    noise_draws: int = Field(default=4, ge=1, le=64)
    # Of the masks' supervision of the attention, beside the denoising loss.
    attention_weight: NonNegativeFloat = 0.05
    # Of the estimate of the time left, beside the denoising loss.
    time_left_weight: PositiveFloat = 0.3
    # From which the normalisation is measured.
    statistics_samples: int = Field(default=1000, ge=2, le=100_000)
    spread_floors: SpreadFloors = SpreadFloors()
    augmentations: PolicyAugmentations = PolicyAugmentations()

    def scaled(self, budget: Budget, frames: int) -> Budget:
        """Steps grow with the root of the data, from half to twice those of the preset."""
        factor = min(max((frames / (self.reference_frames or frames)) ** 0.5, 0.5), 2)
        return budget.model_copy(update={"steps": max(1, round(budget.steps * factor))})


class MaskPredictorPreset(Settings):
    # For each level of its U-Net.
    channels: Levels
    # Of its first layer. At 2 it costs a quarter, and still gives masks of the full size.
    stride: Stride = 1
    # Whether each colour is first divided by its mean over the picture.
    balances_white: bool = False
    # How long it learns.
    training: Budget
    augmentations: MaskAugmentations = MaskAugmentations()


class AlignerPreset(Settings):
    """For the network that tells how each camera has moved. Only for policies that see crops."""

    # How long it learns.
    training: Budget
    augmentations: MaskAugmentations = MaskAugmentations()


class TimeLeftBudget(Budget):
    steps: PositiveInt = 1500
    batch: int = Field(default=256, ge=2, le=4096)
    learning_rate: PositiveFloat = 3e-3


class TimeLeftPreset(Settings):
    """For the monitor, which learns from up to `samples` frames."""

    # Of each hidden layer.
    width: Channels = 128
    # The most frames that it learns from.
    samples: int = Field(default=8000, ge=2)
    # How long it learns.
    training: TimeLeftBudget = TimeLeftBudget()


class Preset(Settings):
    # Of a picture's longer side. Pictures keep their aspect.
    image_size: ImageSize
    # The policy's network.
    model: Architecture
    # Sets `model.hand_offsets` for kinesthetic sub-tasks, where the fingers do the fine work.
    kinesthetic_hand_offsets: bool = False
    timing: Timing
    trimming: Trimming = Trimming()
    # Of each sub-task's episodes, every seventh is kept for the run's page, up to this many.
    most_left_out: int = Field(default=5, ge=0)
    optimiser: Optimiser = Optimiser()
    # How the policy learns.
    training: Training
    # The monitor that estimates the time left.
    time_left: TimeLeftPreset = TimeLeftPreset()
    # The network that finds the objects in a rollout.
    mask_predictor: MaskPredictorPreset
    aligner: AlignerPreset | None = None

    def model_for(self, modality: str) -> Architecture:
        if modality == "kinesthetic" and self.kinesthetic_hand_offsets:
            return self.model.model_copy(update={"hand_offsets": True})
        return self.model

    @model_validator(mode="after")
    def _chunk_fits_the_unet(self) -> Self:
        self.model.require_fit(self.timing.chunk_ticks)
        return self
