"""Seeing objects alone: where each mask lies, and a small crop of what is inside it.

Nothing outside the masks gets through, so neither a demonstrator nor another room can matter.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import PolicyCard
from skillweave_policy.models.aligner import Aligners, corrected_geometry
from skillweave_policy.models.pixels import axes_of, coordinates, white_balanced
from skillweave_policy.models.vision import mask_geometry

REACH = 2.4  # a crop's half-width, in spreads of its mask; a disc's edge lies at 2
LEAST_REACH_PIXELS = 3
# Of a mask's first area: where its object begins to count as hidden, and where it wholly does.
PARTLY_HIDDEN, HIDDEN = 0.5, 0.25
PATCH, PATCH_FEATURES = 4, 16


class CropEncoder(nn.Module):
    """`look` has nothing to learn from actions, so training does it once for each picture."""

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        assert card.model.crop_size is not None
        self.size = card.model.crop_size
        self.recalls_hidden = card.model.recalls_hidden
        self.aligners = Aligners(card) if card.aligns_views else None
        self.patches = nn.Linear(4 * PATCH**2, PATCH_FEATURES)
        cells = (self.size // PATCH) ** 2
        self.objects = nn.ModuleList(
            nn.Linear(cells * PATCH_FEATURES, card.model.visual_features)
            for _ in range(card.mask_count)
        )

    def look(
        self, images: Tensor, masks: Tensor, first_masks: Tensor, joints: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Crops (batch, masks, 4, size, size), of colour and mask, and geometry (batch, masks, 12).

        `images` are (batch, views, height, width, 3) from 0 to 255, and `masks` are
        (batch, views * objects, height, width) from 0 to 1. So are the skill's `first_masks`.
        """
        geometry, views = mask_geometry(masks), images.shape[1]
        inside = masks.unflatten(1, (views, -1))[:, :, :, None]
        colours = white_balanced(images).permute(0, 1, 4, 2, 3)[:, :, None]
        layers = torch.cat([inside * colours, inside], dim=3).flatten(1, 2)
        crops = _cropped(layers, geometry, self.size)
        if self.recalls_hidden:
            geometry = _recalled(geometry, mask_geometry(first_masks))
        if self.aligners is not None:
            by_view = geometry.unflatten(1, (views, -1))
            geometry = corrected_geometry(by_view, self.aligners(images, joints)).flatten(1, 2)
        return crops, torch.cat([geometry, _shape_moments(crops[:, :, 3])], dim=2)

    def forward(self, crops: Tensor) -> Tensor:
        """Features (batch, masks * features)."""
        patches = crops.unflatten(4, (-1, PATCH)).unflatten(3, (-1, PATCH))
        cells = self.patches(patches.permute(0, 1, 3, 5, 2, 4, 6).flatten(4))
        cells = functional.silu(cells).flatten(2)
        return torch.cat([own(cells[:, n]) for n, own in enumerate(self.objects)], dim=1).float()


def _recalled(geometry: Tensor, first: Tensor) -> Tensor:
    """A finger or a demonstrator hides an object just when its place matters most."""
    share = (geometry[..., 1:2] / first[..., 1:2].clamp(min=1e-3)).square()
    return geometry.lerp(first, ((PARTLY_HIDDEN - share) / (PARTLY_HIDDEN - HIDDEN)).clamp(0, 1))


def _cropped(layers: Tensor, geometry: Tensor, size: int) -> Tensor:
    """Squares around each centroid, from `layers` (batch, masks, channels, height, width)."""
    pixel = 2 / max(layers.shape[3:])
    visible = geometry[..., :1].clamp(min=1e-3)
    centres, spreads = (geometry[..., 2:] / visible).chunk(2, dim=2)
    reach = (REACH * spreads.amax(2, keepdim=True)).clamp(min=LEAST_REACH_PIXELS * pixel)
    # A tent as wide as a cell averages a large object, and interpolates a small one.
    tent = (2 * reach / size).clamp(min=pixel)[..., None]
    filters = []
    for centre, axis in zip(centres.chunk(2, dim=2), axes_of(layers), strict=True):
        places = centre + reach * coordinates(size, layers.device)
        weights = (1 - (places[..., None] - axis).abs() / tent).clamp(min=0) * pixel / tent
        filters.append(weights[:, :, None])
    across, down = filters
    return down @ layers @ across.transpose(3, 4)


def _shape_moments(masks: Tensor) -> Tensor:
    """Which way a centred mask (..., size, size) is long and lopsided: (..., 6)."""
    x = REACH * coordinates(masks.shape[-1], masks.device).expand(masks.shape[-2:])
    y = x.T
    terms = [x * x - y * y, 2 * x * y, x**3, x * x * y, x * y * y, y**3]
    cells = masks.flatten(-2)
    return cells @ torch.stack(terms, dim=2).flatten(0, 1) / (cells.sum(-1, keepdim=True) + 1)
