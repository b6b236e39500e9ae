"""The diffusion policy's network: observations condition a U-Net over action chunks."""

import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import PolicyCard
from skillweave_policy.inputs import TOOL_FEATURES
from skillweave_policy.models.unet1d import ConditionalUnet1d
from skillweave_policy.models.vision import GEOMETRY_FEATURES, VisualEncoder

NOISE_LEVELS = 100
DROPOUT = 0.1
# The least spread that normalisation assumes, since idle joints and fixed objects have none.
POSITION_FLOOR, ANGLE_FLOOR, MOTION_FLOOR, ARM_STEP_FLOOR, GEOMETRY_FLOOR = (
    0.01,
    0.05,
    0.01,
    0.002,
    0.02,
)


class Normaliser(nn.Module):
    """Zero mean and unit spread in each dimension, down to a floor on the spread."""

    mean: Tensor
    spread: Tensor

    def __init__(self, floor: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros_like(floor))
        self.register_buffer("spread", floor.clone())

    def fit(self, samples: Tensor) -> None:
        self.mean.copy_(samples.mean(0))
        self.spread.copy_(torch.maximum(samples.std(0), self.spread))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def undo(self, values: Tensor) -> Tensor:
        return values * self.spread + self.mean


def _floors(*runs: tuple[float, int]) -> Tensor:
    return torch.cat([torch.full((count,), floor) for floor, count in runs])


def _schedule(scheduler: DDIMScheduler) -> Tensor:
    """For each step: its noise level, and the shares of the clean and the noisy chunk in the next.

    A DDIM step is linear in those two, so the scheduler's answer to unit inputs says it all.
    """
    clean, noisy = torch.eye(2)
    levels = scheduler.timesteps
    shares = [scheduler.step(clean, int(level), noisy, return_dict=False)[0] for level in levels]
    return torch.column_stack([levels, torch.stack(shares)])


class PolicyNetwork(nn.Module):
    """Joint vectors are in radians. `committed` is (batch, committed ticks, joints).

    The U-Net sees the arm's targets as offsets from the last committed one, and the hand's as they
    are.
    """

    is_arm: Tensor
    schedule: Tensor

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        arm, hand = len(card.embodiment.arm_joints), len(card.embodiment.hand_joints)
        views, width = len(card.embodiment.cameras), card.model.condition_features
        self.uses_geometry = card.vision == "mask"
        self.register_buffer("is_arm", _floors((1.0, arm), (0.0, hand)), persistent=False)

        self.state_scale = Normaliser(
            _floors(
                (POSITION_FLOOR, 3),
                (ANGLE_FLOOR, TOOL_FEATURES - 3 + arm + hand),
                (MOTION_FLOOR, arm),
                (ANGLE_FLOOR, hand),
                (MOTION_FLOOR, arm + hand),
            )
        )
        self.geometry_scale = Normaliser(_floors((GEOMETRY_FLOOR, views * GEOMETRY_FEATURES)))
        action_floor = _floors((ARM_STEP_FLOOR, arm), (ANGLE_FLOOR, hand))
        self.action_scale = Normaliser(action_floor.repeat(card.timing.chunk_ticks, 1))

        self.encoder = VisualEncoder(card)
        inputs = len(self.state_scale.mean) + views * (
            card.model.visual_features + GEOMETRY_FEATURES
        )
        self.fusion = nn.Sequential(
            nn.Linear(inputs, width),
            nn.SiLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(width, width),
        )
        self.progress = nn.Sequential(nn.SiLU(), nn.Linear(width, 64), nn.SiLU(), nn.Linear(64, 1))
        self.unet = ConditionalUnet1d(arm + hand, card.timing.chunk_ticks, NOISE_LEVELS, card.model)
        # Predicting the clean sample keeps a sampler of very few steps accurate.
        self.scheduler = DDIMScheduler(
            NOISE_LEVELS,
            beta_schedule="squaredcos_cap_v2",
            prediction_type="sample",
            timestep_spacing="trailing",
            clip_sample=False,
        )
        self.scheduler.set_timesteps(card.model.sampling_steps)
        # For some counts, rounding adds a step at level -1.
        self.scheduler.timesteps = self.scheduler.timesteps[: card.model.sampling_steps]
        self.register_buffer("schedule", _schedule(self.scheduler), persistent=False)

    def state(self, tool: Tensor, joints: Tensor, committed: Tensor) -> Tensor:
        """Proprioception: where the robot is, where it is bound, and how fast."""
        bound_for = committed[:, -1] - self.is_arm * joints
        return torch.cat([tool, joints, bound_for, committed[:, -1] - committed[:, 0]], dim=1)

    def origin(self, committed: Tensor) -> Tensor:
        """What the U-Net's chunks are measured from, (batch, 1, joints)."""
        return committed[:, -1:] * self.is_arm

    def condition(self, visual: Tensor, geometry: Tensor, state: Tensor) -> Tensor:
        # Softly bounded, so that a mask that vanishes or strays is not an enormous input.
        where = 4 * torch.tanh(self.geometry_scale(geometry.flatten(1)) / 4) * self.uses_geometry
        condition: Tensor = self.fusion(torch.cat([visual, where, self.state_scale(state)], dim=1))
        return condition

    def remaining_logit(self, condition: Tensor) -> Tensor:
        """Its sigmoid is the time left, as a share of `FAR_FROM_END_S`."""
        logit: Tensor = self.progress(condition)[:, 0].float()
        return logit

    def denoising_loss(
        self, condition: Tensor, committed: Tensor, chunk: Tensor, draws: int
    ) -> Tensor:
        """Each observation gets several draws of noise, since they cost less than its pictures."""
        clean = self.action_scale(chunk - self.origin(committed)).repeat(draws, 1, 1)
        levels = torch.randint(NOISE_LEVELS, (len(clean),), device=clean.device)
        noisy = self.scheduler.add_noise(clean, torch.randn_like(clean), levels)
        predicted = self.unet(noisy, levels, condition.repeat(draws, 1))
        return functional.mse_loss(predicted.float(), clean)

    def denoise(self, noisy: Tensor, step: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The next noisy chunks and the predicted clean ones, for one row of the `schedule`."""
        clean = self.unet(noisy, step[:1].long(), condition)
        return step[1] * clean + step[2] * noisy, clean
