"""The 1-D conditional U-Net that denoises an action chunk.

Sequences are (batch, ticks, channels) throughout, and convolutions are matrix products over
neighbouring ticks. On sequences this short, that is faster than `Conv1d` on a CPU.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.preset import Architecture


class _Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.reach = kernel // 2
        self.mix = nn.Linear(inputs * (2 * self.reach + 1), outputs)

    def forward(self, sequence: Tensor) -> Tensor:
        (_, ticks, channels), kernel = sequence.shape, 2 * self.reach + 1
        padded = functional.pad(sequence, (0, 0, self.reach, self.reach))
        if self.training:  # slices have the cheaper backward pass, and a gather the cheaper forward
            taps = torch.cat([padded[:, start : start + ticks] for start in range(kernel)], dim=2)
        else:
            windows = torch.arange(padded.shape[1], device=sequence.device).unfold(0, kernel, 1)
            taps = padded.index_select(1, windows.flatten())
        output: Tensor = self.mix(taps.reshape(-1, kernel * channels)).unflatten(0, (-1, ticks))
        return output


class _FilmBlock(nn.Module):
    """Two convolutions and a shortcut. The condition scales and shifts what passes between them."""

    def __init__(self, width: int, architecture: Architecture) -> None:
        super().__init__()
        self.first = _Convolution(width, width, architecture.unet_kernel)
        self.film = nn.Linear(architecture.condition_features, 2 * width)
        self.second = _Convolution(width, width, architecture.unet_kernel)

    def forward(self, sequence: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.film(condition)[:, None].chunk(2, dim=2)
        hidden = functional.layer_norm(self.first(sequence), sequence.shape[1:])
        output: Tensor = sequence + self.second(functional.silu(shift.addcmul(hidden, 1 + scale)))
        return output


class _Level(nn.Module):
    def __init__(self, width: int, architecture: Architecture) -> None:
        super().__init__()
        count = architecture.unet_blocks
        self.blocks = nn.ModuleList(_FilmBlock(width, architecture) for _ in range(count))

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
        self.entry = nn.Linear(joints, widths[0])
        # Convolutions cannot tell one tick from another, and under heavy noise nothing else does.
        self.tick = nn.Parameter(torch.randn(ticks, widths[0]) * 0.5)
        self.down = nn.ModuleList(_Level(width, architecture) for width in widths[:-1])
        self.halve = nn.ModuleList(nn.Linear(2 * a, b) for a, b in pairwise(widths))
        self.middle = _Level(widths[-1], architecture)
        self.double_ticks = nn.ModuleList(nn.Linear(a, 2 * b) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(_Level(width, architecture) for width in widths[-2::-1])
        self.exit = nn.Linear(widths[0], joints)

    def forward(self, noisy: Tensor, noise_level: Tensor, condition: Tensor) -> Tensor:
        """Predict clean chunks from noisy ones, both (batch, ticks, joints)."""
        condition = functional.silu(condition + self.noise_level(noise_level))
        hidden = self.entry(noisy)
        hidden = hidden + self.tick.to(hidden.dtype)
        skips = []
        for level, halve in zip(self.down, self.halve, strict=True):
            skips.append(level(hidden, condition))
            hidden = halve(skips[-1].unflatten(1, (-1, 2)).flatten(2))
        hidden = self.middle(hidden, condition)
        for level, double, skip in zip(self.up, self.double_ticks, skips[::-1], strict=True):
            hidden = level(double(hidden).view_as(skip) + skip, condition)
        clean: Tensor = self.exit(hidden)
        return clean
