"""Pictures as tensors."""

from functools import partial

import torch
from torch import Tensor

from skillweave_policy.mask_moments import picture_axes

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardised(images: Tensor) -> Tensor:
    """RGB (batch, height, width, 3) from 0 to 255, as (batch, 3, height, width) for a network."""
    mean, std = (
        torch.cat([images.new_full((1,), 255 * value, dtype=torch.float32) for value in values])
        for values in (IMAGENET_MEAN, IMAGENET_STD)  # filled in place: a CUDA graph cannot upload
    )
    # The permutation leaves the memory channels-last, which is the fast layout for convolutions.
    return torch.permute((images - mean) / std, (0, 3, 1, 2))


def balanced(images: Tensor) -> Tensor:
    """As `standardised`, but by each picture's own mean."""
    return (white_balanced(images) - 1).contiguous().permute(0, 3, 1, 2)


def coordinates(size: int, device: torch.device) -> Tensor:
    """The centres of a row of cells, from -1 to 1."""
    return (torch.arange(size, device=device) + 0.5) * (2 / size) - 1


def axes_of(pictures: Tensor) -> list[Tensor]:
    """The `picture_axes` of (..., height, width)."""
    return picture_axes(pictures.shape[-2:], partial(torch.arange, device=pictures.device))


def white_balanced(images: Tensor) -> Tensor:
    """RGB (..., height, width, 3) over each channel's mean, whatever the exposure and the cast."""
    return images / (images[..., ::4, ::4, :].float().mean((-3, -2), keepdim=True) + 1)
