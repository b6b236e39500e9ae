"""Scaling a network's inputs and outputs."""

import torch
from torch import Tensor, nn


class Normaliser(nn.Module):
    """Zero mean and unit spread in each dimension."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, samples: Tensor, floor: Tensor | float) -> None:
        """The spread is taken to be `floor` at least, since what stands still has none."""
        self.mean.copy_(samples.mean(0))
        self.spread.copy_(samples.std(0).clamp(min=floor))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def undo(self, values: Tensor) -> Tensor:
        return values * self.spread + self.mean
