"""The 1-D conditional U-Net that denoises an action chunk."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.preset import Architecture

NORM_GROUPS = 8


class _FilmBlock(nn.Module):
    """Two convolutions and a shortcut. The condition scales and shifts what passes between them."""

    def __init__(self, inputs: int, outputs: int, architecture: Architecture) -> None:
        super().__init__()
        kernel = architecture.unet_kernel | 1
        self.first = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2)
        self.first_norm = nn.GroupNorm(NORM_GROUPS, outputs)
        self.film = nn.Linear(architecture.condition_features, 2 * outputs)
        self.second = nn.Conv1d(outputs, outputs, kernel, padding=kernel // 2)
        self.shortcut = nn.Conv1d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, sequence: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.film(condition)[..., None].chunk(2, dim=1)
        hidden = functional.silu(self.first_norm(self.first(sequence)) * (1 + scale) + shift)
        output: Tensor = self.shortcut(sequence) + self.second(hidden)
        return output


class _Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, architecture: Architecture) -> None:
        super().__init__()
        widths = [inputs] + [outputs] * architecture.unet_blocks
        self.blocks = nn.ModuleList(_FilmBlock(*pair, architecture) for pair in pairwise(widths))

    def forward(self, sequence: Tensor, condition: Tensor) -> Tensor:
        for block in self.blocks:
            sequence = block(sequence, condition)
        return sequence


class ConditionalUnet1d(nn.Module):
    def __init__(
        self, joints: int, ticks: int, noise_levels: int, architecture: Architecture
    ) -> None:
        super().__init__()
        widths = architecture.unet_channels
        self.noise_level = nn.Embedding(noise_levels, architecture.condition_features)
        nn.init.normal_(self.noise_level.weight, std=0.1)
        self.entry = nn.Conv1d(joints, widths[0], 1)
        # Convolutions cannot tell one tick from another, and under heavy noise nothing else does.
        self.tick = nn.Parameter(torch.randn(widths[0], ticks) * 0.5)
        self.down = nn.ModuleList(_Level(*p, architecture) for p in pairwise([widths[0], *widths]))
        self.middle = _Level(widths[-1], widths[-1], architecture)
        self.up = nn.ModuleList(_Level(a + b, b, architecture) for a, b in pairwise(widths[::-1]))
        self.exit = nn.Conv1d(widths[0], joints, 1)

    def forward(self, noisy: Tensor, noise_level: Tensor, condition: Tensor) -> Tensor:
        """Predict clean chunks from noisy ones, both (batch, ticks, joints)."""
        condition = functional.silu(condition + self.noise_level(noise_level))
        hidden = self.entry(noisy.transpose(1, 2)) + self.tick
        skips = []
        for depth, level in enumerate(self.down):
            hidden = level(hidden.unflatten(2, (-1, 2)).mean(3) if depth else hidden, condition)
            skips.append(hidden)
        hidden = self.middle(skips.pop(), condition)
        for level in self.up:
            hidden = level(torch.cat([hidden.repeat_interleave(2, 2), skips.pop()], 1), condition)
        clean: Tensor = self.exit(hidden).transpose(1, 2)
        return clean
