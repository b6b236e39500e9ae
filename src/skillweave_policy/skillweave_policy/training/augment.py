"""Random changes to training pictures.

Images are (batch, size, size, 3) from 0 to 255, and masks are (batch, ..., size, size) from 0 to 1.
"""

import torch
from torch import Tensor

from skillweave_policy.models.pixels import coordinates

MAX_SHIFT = 1 / 20  # of the image's width
BLOBS = 3


def relit(images: Tensor) -> Tensor:
    """Brighter or darker, and slightly tinted."""
    batch, device = len(images), images.device
    gain = 1 + 0.1 * torch.randn(batch, 1, 1, 1, device=device)
    return (images * (gain + 0.03 * torch.randn(batch, 1, 1, 3, device=device))).clamp_(0, 255)


def in_another_room(images: Tensor, objects: Tensor) -> Tensor:
    """Half of them get clutter and other colours around the `objects`' mask, and another light."""
    batch, device = len(images), images.device
    backdrop, light = torch.randn(2, batch, 1, 1, 1, device=device)
    gain = (0.3 * backdrop + 0.15 * torch.randn(batch, 1, 1, 3, device=device)).exp()
    changed = painted_outside(images * (1 + (1 - objects[..., None]) * (gain - 1)), objects)
    is_changed = torch.rand(batch, 1, 1, 1, device=device) < 0.5
    return torch.where(is_changed, changed * (0.2 * light).exp(), images)


def shifted(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """A random crop of the edge-padded image, and the same crop of its masks."""
    size = images.shape[1]
    reach = round(size * MAX_SHIFT)
    offsets = torch.randint(-reach, reach + 1, (2, len(images), 1), device=images.device)
    rows, columns = (torch.arange(size, device=images.device) + offsets).clamp(0, size - 1)
    source = (rows[:, :, None] * size + columns[:, None, :]).flatten(1)
    flat_masks = masks.reshape(len(masks), -1, size * size)
    return (
        images.flatten(1, 2).gather(1, source[..., None].expand(-1, -1, 3)).view_as(images),
        flat_masks.gather(2, source[:, None].expand_as(flat_masks)).view(masks.shape),
    )


def painted_outside(images: Tensor, mask: Tensor) -> Tensor:
    """Random blobs anywhere but on the mask (batch, size, size).

    Features inside a mask still see a demonstrator next to it. With clutter that means nothing,
    the network learns to do without its surroundings, and does not miss the person later.
    """
    batch, size, device = len(images), images.shape[1], images.device
    axis = coordinates(size, device)
    for _ in range(BLOBS):
        centre = 2 * torch.rand(2, batch, 1, device=device) - 1
        radius = 0.08 + 0.5 * torch.rand(2, batch, 1, device=device)
        down, across = (axis - centre) / radius
        slant = 2 * torch.rand(batch, 1, 1, device=device) - 1
        inside = down[:, :, None] ** 2 + (across[:, None, :] + slant * down[:, :, None]) ** 2 < 1
        colour = 255 * torch.rand(batch, 1, 1, 3, device=device)
        images = torch.where((inside & (mask < 0.1))[..., None], colour, images)
    return images
