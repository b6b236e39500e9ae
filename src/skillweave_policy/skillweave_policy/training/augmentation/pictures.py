"""Random changes to training pictures.

Images are (batch, height, width, 3) from 0 to 255. Masks are (batch, ..., height, width), to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

from skillweave_policy.models.aligner import corrected
from skillweave_policy.models.pixels import axes_of
from skillweave_policy.preset.augmentations import (
    MaskAugmentations,
    MoveCamera,
    OtherRoom,
    Relight,
    Shift,
)

KEY_RANGE = (30, 150)  # of a pixel's summed difference from the colour that is replaced
TEXTURE_CELLS = (4, 48)


def planar(images: Tensor) -> Tensor:
    """Bytes as floats, stored channel by channel. Arithmetic on these is several times faster."""
    return images.permute(0, 3, 1, 2).contiguous().float().permute(0, 2, 3, 1)


def disturbed(
    images: Tensor, masks: Tensor, chosen: MaskAugmentations, edges: str = "border"
) -> tuple[Tensor, Tensor, Tensor]:
    """On another day: images, masks (batch, objects, height, width) and the camera's correction."""
    corrections = images.new_zeros(len(images), 4)
    if chosen.other_room:
        images = in_another_room(images, masks.sum(1).clamp(max=1), chosen.other_room)
    if chosen.relight:
        images = relit(images, chosen.relight)
    if chosen.move_camera:
        corrections = camera_moves(len(images), chosen.move_camera, images.device)
        images, masks = from_moved_camera(images, masks, corrections, edges)
    return images, masks, corrections


def relit(images: Tensor, settings: Relight) -> Tensor:
    batch, device = len(images), images.device
    gain = 1 + settings.brightness * torch.randn(batch, 1, 1, 1, device=device)
    tint = settings.tint * torch.randn(batch, 1, 1, 3, device=device)
    return (images * (gain + tint)).clamp_(0, 255)


def in_another_room(images: Tensor, objects: Tensor, settings: OtherRoom) -> Tensor:
    """The first of the batch change. `objects` is the mask where only the light does."""
    count, device = round(settings.share * len(images)), images.device
    changed, objects = images[:count], objects[:count]
    if count == 0:
        return images
    replaced = _like_a_random_pixel(changed) * (1 - objects)
    changed = changed.lerp(_textures(changed), replaced[..., None])
    changed = painted_outside(changed, objects, settings.blobs)
    light = settings.light * torch.randn(count, 1, 1, 1, device=device)
    tint = settings.tint * torch.randn(count, 1, 1, 3, device=device)
    images = images.clone()
    images[:count] = (changed * (light + tint).exp()).clamp_(max=255)
    return images


def camera_moves(count: int, settings: MoveCamera, device: torch.device) -> Tensor:
    """Their corrections (count, 4). Many are small, as a camera mostly stays where it is."""
    spread = torch.tensor([settings.zoom, settings.turn, settings.shift, settings.shift])
    size = 3**0.5 * torch.rand(count, 1, device=device)
    return size * spread.to(device) * torch.randn(count, 4, device=device)


def from_moved_camera(
    images: Tensor, masks: Tensor, corrections: Tensor, edges: str
) -> tuple[Tensor, Tensor]:
    """`edges` is how `grid_sample` fills what was outside the picture."""
    planes = torch.cat([images.permute(0, 3, 1, 2), masks], dim=1)
    points = torch.cartesian_prod(*axes_of(planes)[::-1]).flip(1)
    height, width = planes.shape[2:]
    to_sides = points.new_tensor([max(height, width) / side for side in (width, height)])
    grid = (corrected(points, corrections) * to_sides).unflatten(1, (height, width))
    planes = functional.grid_sample(planes, grid, padding_mode=edges, align_corners=False)
    return planes[:, :3].permute(0, 2, 3, 1), planes[:, 3:]


def shifted(images: Tensor, masks: Tensor, settings: Shift) -> tuple[Tensor, Tensor]:
    """A random crop of the edge-padded image, and the same crop of its masks."""
    (batch, height, width), device = images.shape[:3], images.device
    reach = round(width * settings.most)
    down, right = torch.randint(-reach, reach + 1, (2, batch, 1), device=device)
    rows = (torch.arange(height, device=device) + down).clamp(0, height - 1)
    columns = (torch.arange(width, device=device) + right).clamp(0, width - 1)
    source = (rows[:, :, None] * width + columns[:, None, :]).flatten(1)
    flat_masks = masks.reshape(batch, -1, height * width)
    return (
        images.flatten(1, 2).gather(1, source[..., None].expand(-1, -1, 3)).view_as(images),
        flat_masks.gather(2, source[:, None].expand_as(flat_masks)).view(masks.shape),
    )


def painted_outside(images: Tensor, mask: Tensor, blobs: int) -> Tensor:
    """Random blobs anywhere but on the mask (batch, height, width).

    Features inside a mask still see a demonstrator next to it. With clutter that means nothing,
    the network learns to do without its surroundings, and does not miss the person later.
    """
    batch, device, is_free = len(images), images.device, mask < 0.1
    for _ in range(blobs):
        across, down = (
            (axis - axis[0] * (2 * torch.rand(batch, 1, device=device) - 1))
            / (0.08 + 0.5 * torch.rand(batch, 1, device=device))
            for axis in axes_of(mask)
        )
        slant = 2 * torch.rand(batch, 1, 1, device=device) - 1
        inside = down[:, :, None] ** 2 + (across[:, None, :] + slant * down[:, :, None]) ** 2 < 1
        colour = 255 * torch.rand(batch, 1, 1, 3, device=device)
        images = images.lerp(colour, (inside & is_free)[..., None].float())
    return images


def _like_a_random_pixel(images: Tensor) -> Tensor:
    """A mask that mostly takes in a wall or a table, and leaves the edges of what is before it."""
    batch, height, width = images.shape[:3]
    row, column = (torch.randint(side, (batch,)) for side in (height, width))
    key = images[torch.arange(batch), row, column][:, None, None]
    reach = images.new_empty(batch, 1, 1).uniform_(*KEY_RANGE)
    return (4 - 4 * (images - key).abs().sum(3) / reach).clamp_(0, 1)


def _textures(images: Tensor) -> Tensor:
    """Each a random colour, with a random grain."""
    batch, device = len(images), images.device
    cells = torch.randint(*TEXTURE_CELLS, (2,)).tolist()
    grain = torch.randn(batch, 1, *cells, device=device)
    base, other = 255 * torch.rand(2, batch, 3, 1, 1, device=device)
    coarse = base.lerp(other, (2 * grain).sigmoid())
    return functional.interpolate(coarse, images.shape[1:3], mode="bilinear").permute(0, 2, 3, 1)
