"""From pictures to features: a ResNet-18, pooled by mask-queried attention or by keypoints."""

from collections import OrderedDict
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18

from skillweave_policy.cards import PolicyCard
from skillweave_policy.mask_moments import geometry_parts
from skillweave_policy.models.pixels import axes_of, standardised

EMPTY_MASK_WEIGHT = 0.02  # in cells of the feature map


class MaskAttention(nn.Module):
    """Features pooled inside the mask form a query, against which attention pools the map."""

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        # Takes over, smoothly, as the mask empties.
        self.empty_query = nn.Parameter(torch.zeros(channels))
        self.query, self.key, self.value = (nn.Linear(channels, features) for _ in range(3))

    def forward(self, cells: Tensor, cover: Tensor) -> tuple[Tensor, Tensor]:
        """Features and log attention, from cells (batch, n, channels) and the `mask_cover`."""
        cover = cover.flatten(1)
        inside = (cover[..., None] * cells).sum(1) + EMPTY_MASK_WEIGHT * self.empty_query
        query = self.query(inside / (cover.sum(1, keepdim=True) + EMPTY_MASK_WEIGHT))
        logits = (self.key(cells) * query[:, None]).sum(2) / query.shape[1] ** 0.5
        log_attention = logits.float().log_softmax(1)
        return self.value((log_attention.exp()[..., None] * cells).sum(1)), log_attention


class SpatialSoftmax(nn.Module):
    """The expected image position of each of several learnt keypoints. It needs no mask."""

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        self.keypoints = nn.Linear(channels, features // 2)

    def forward(self, cells: Tensor, cover: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.keypoints(cells).float().softmax(1)
        positions = weights.transpose(1, 2) @ torch.cartesian_prod(*axes_of(cover)[::-1])
        return positions.flatten(1), weights.mean(2).log()


class VisualEncoder(nn.Module):
    """One ResNet for all views, and a pooling for each object in each view."""

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        stages = card.model.resnet_stages
        self.resnet = nn.Sequential(OrderedDict(list(resnet18().named_children())[: 4 + stages]))
        pooling = MaskAttention if card.objects else SpatialSoftmax
        self.views = nn.ModuleList(
            pooling(32 * 2**stages, card.model.visual_features) for _ in range(card.mask_count)
        )

    def forward(self, images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Features (batch, masks * features) and log attention (batch, masks, height, width).

        `images` are (batch, views, height, width, 3) from 0 to 255, and `masks` are
        (batch, views * objects, height, width) from 0 to 1.
        """
        maps = self.resnet(standardised(images.flatten(0, 1))).unflatten(0, images.shape[:2])
        cells = maps.flatten(3).transpose(2, 3)
        cover = mask_cover(masks, maps.shape[-1])
        objects = masks.shape[1] // images.shape[1]
        pooled = [pool(cells[:, n // objects], cover[:, n]) for n, pool in enumerate(self.views)]
        features, log_attention = zip(*pooled, strict=True)
        return torch.cat(features, 1).float(), torch.stack(log_attention, 1).unflatten(
            2, maps.shape[3:]
        )


def mask_cover(masks: Tensor, cells: int) -> Tensor:
    """The share of each feature-map cell that is inside the mask."""
    return functional.avg_pool2d(masks, masks.shape[-1] // cells)


def attention_loss(log_attention: Tensor, masks: Tensor) -> Tensor:
    """Divergence of the attention from the normalised mask. An empty mask asks for nothing."""
    cover = mask_cover(masks, log_attention.shape[-1])
    wanted = cover / cover.sum((2, 3), keepdim=True).clamp(min=1e-6)
    return functional.kl_div(log_attention, wanted, reduction="none").sum((2, 3)).mean()


def mask_geometry(masks: Tensor) -> Tensor:
    """Where the object is, which attention pooling forgets: (batch, masks, 6)."""
    return torch.stack(geometry_parts(masks, partial(torch.arange, device=masks.device)), 2)
