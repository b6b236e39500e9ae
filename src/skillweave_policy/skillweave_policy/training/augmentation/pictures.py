"""Random changes to training pictures.

Images are (batch, size, size, 3) from 0 to 255, and masks are (batch, ..., size, size) from 0 to 1.
"""

import torch
from torch import Tensor

from skillweave_policy.models.pixels import coordinates
from skillweave_policy.preset.augmentations import OtherRoom, Relight, Shift


def relit(images: Tensor, settings: Relight) -> Tensor:
    batch, device = len(images), images.device
    gain = 1 + settings.brightness * torch.randn(batch, 1, 1, 1, device=device)
    tint = settings.tint * torch.randn(batch, 1, 1, 3, device=device)
    return (images * (gain + tint)).clamp_(0, 255)


def in_another_room(images: Tensor, objects: Tensor, settings: OtherRoom) -> Tensor:
    """`objects` is the mask that keeps its colours."""
    batch, device = len(images), images.device
    backdrop, light = torch.randn(2, batch, 1, 1, 1, device=device)
    tint = settings.tint * torch.randn(batch, 1, 1, 3, device=device)
    gain = (settings.backdrop * backdrop + tint).exp()
    recoloured = images * (1 + (1 - objects[..., None]) * (gain - 1))
    changed = painted_outside(recoloured, objects, settings.blobs)
    is_changed = torch.rand(batch, 1, 1, 1, device=device) < settings.share
    return torch.where(is_changed, changed * (settings.light * light).exp(), images)


def shifted(images: Tensor, masks: Tensor, settings: Shift) -> tuple[Tensor, Tensor]:
    """A random crop of the edge-padded image, and the same crop of its masks."""
    size = images.shape[1]
    reach = round(size * settings.most)
    offsets = torch.randint(-reach, reach + 1, (2, len(images), 1), device=images.device)
    rows, columns = (torch.arange(size, device=images.device) + offsets).clamp(0, size - 1)
    source = (rows[:, :, None] * size + columns[:, None, :]).flatten(1)
    flat_masks = masks.reshape(len(masks), -1, size * size)
    return (
        images.flatten(1, 2).gather(1, source[..., None].expand(-1, -1, 3)).view_as(images),
        flat_masks.gather(2, source[:, None].expand_as(flat_masks)).view(masks.shape),
    )


def painted_outside(images: Tensor, mask: Tensor, blobs: int) -> Tensor:
    """Random blobs anywhere but on the mask (batch, size, size).

    Features inside a mask still see a demonstrator next to it. With clutter that means nothing,
    the network learns to do without its surroundings, and does not miss the person later.
    """
    batch, size, device = len(images), images.shape[1], images.device
    axis = coordinates(size, device)
    for _ in range(blobs):
        centre = 2 * torch.rand(2, batch, 1, device=device) - 1
        radius = 0.08 + 0.5 * torch.rand(2, batch, 1, device=device)
        down, across = (axis - centre) / radius
        slant = 2 * torch.rand(batch, 1, 1, device=device) - 1
        inside = down[:, :, None] ** 2 + (across[:, None, :] + slant * down[:, :, None]) ** 2 < 1
        colour = 255 * torch.rand(batch, 1, 1, 3, device=device)
        images = torch.where((inside & (mask < 0.1))[..., None], colour, images)
    return images
