"""Pictures as tensors."""

import torch
from torch import Tensor

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardised(images: Tensor) -> Tensor:
    """RGB (batch, height, width, 3) from 0 to 255, as (batch, 3, height, width) for a network."""
    mean, std = (
        torch.cat([images.new_full((1,), 255 * value, dtype=torch.float32) for value in values])
        for values in (IMAGENET_MEAN, IMAGENET_STD)  # filled in place: a CUDA graph cannot upload
    )
    # The permutation leaves the memory channels-last, which is the fast layout for convolutions.
    return torch.permute((images - mean) / std, (0, 3, 1, 2))


def coordinates(size: int, device: torch.device) -> Tensor:
    """The centres of a row of cells, from -1 to 1."""
    return (torch.arange(size, device=device) + 0.5) * (2 / size) - 1
