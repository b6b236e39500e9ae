"""The diffusion policy's network: observations condition a U-Net over action chunks."""

import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import PolicyCard
from skillweave_policy.models.crops import CropEncoder
from skillweave_policy.models.normaliser import Normaliser
from skillweave_policy.models.unet1d import ConditionalUnet1d
from skillweave_policy.models.vision import VisualEncoder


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
    are unless the card says `hand_offsets`.
    """

    is_offset: Tensor
    schedule: Tensor

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        arm, hand = len(card.embodiment.arm_joints), len(card.embodiment.hand_joints)
        width, dropout, levels = (
            card.model.condition_features,
            card.model.dropout,
            card.model.noise_levels,
        )
        self.uses_geometry = card.vision == "mask"
        is_offset = torch.tensor([1.0] * arm + [float(card.model.hand_offsets)] * hand)
        self.register_buffer("is_offset", is_offset, persistent=False)
        self.state_scale = Normaliser(card.embodiment.state_features)
        self.geometry_scale = Normaliser(card.geometry_features)
        self.action_scale = Normaliser(card.timing.chunk_ticks, arm + hand)
        self.encoder = CropEncoder(card) if card.sees_crops else VisualEncoder(card)
        visual = card.mask_count * card.model.visual_features
        inputs = visual + card.geometry_features + card.embodiment.state_features
        self.fusion = nn.Sequential(
            nn.Linear(inputs, width),
            nn.SiLU(),
            nn.Dropout(dropout),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Dropout(dropout),
            nn.Linear(width, width),
        )
        self.progress = nn.Sequential(nn.SiLU(), nn.Linear(width, 64), nn.SiLU(), nn.Linear(64, 1))
        self.unet = ConditionalUnet1d(arm + hand, card.timing.chunk_ticks, levels, card.model)
        # Predicting the clean sample keeps a sampler of very few steps accurate.
        self.scheduler = DDIMScheduler(
            levels,
            beta_schedule="squaredcos_cap_v2",
            prediction_type="sample",
            timestep_spacing="trailing",
            clip_sample=False,
        )
        self.scheduler.set_timesteps(card.model.sampling_steps)
        # For some counts, rounding adds a step at level -1.
        self.scheduler.timesteps = self.scheduler.timesteps[: card.model.sampling_steps]
        self.register_buffer("schedule", _schedule(self.scheduler), persistent=False)

    def origin(self, committed: Tensor) -> Tensor:
        """What the U-Net's chunks are measured from, (batch, 1, joints)."""
        return committed[:, -1:] * self.is_offset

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
        levels = torch.randint(len(self.scheduler), (len(clean),), device=clean.device)
        noisy = self.scheduler.add_noise(clean, torch.randn_like(clean), levels)
        predicted = self.unet(noisy, levels, condition.repeat(draws, 1))
        return functional.mse_loss(predicted.float(), clean)

    def denoise(self, noisy: Tensor, step: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The next noisy chunks and the predicted clean ones, for one row of the `schedule`."""
        clean = self.unet(noisy, step[:1].long(), condition)
        return step[1] * clean + step[2] * noisy, clean
