"""The small U-Nets that predict object masks, one per view."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.models.aligner import Aligners
from skillweave_policy.models.layers import convolution
from skillweave_policy.models.pixels import balanced, standardised

NOISE_FLOOR = 0.1  # faint guesses, summed over the background, would move a mask's centroid


class _Unet(nn.Module):
    def __init__(self, widths: Sequence[int], objects: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.entry = convolution(3, widths[0], stride)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, stride=2), convolution(b, b))
            for a, b in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[-2::-1])
        self.exit = nn.Conv2d(widths[0], objects * stride**2, 1)
        self.exit.state_dict()["bias"].fill_(-4)  # most pixels are background

    def forward(self, images: Tensor) -> Tensor:
        skips = [self.entry(images)]
        for level in self.down:
            skips.append(level(skips[-1]))
        hidden = skips.pop()
        for narrow, level in zip(self.narrow, self.up, strict=True):
            hidden = level(functional.interpolate(narrow(hidden), scale_factor=2) + skips.pop())
        return functional.pixel_shuffle(self.exit(hidden), self.stride)


class MaskNetwork(nn.Module):
    def __init__(self, card: MaskPredictorCard) -> None:
        super().__init__()
        self.card = card
        self.views = nn.ModuleList(
            _Unet(card.channels, len(card.objects), card.stride) for _ in card.embodiment.cameras
        )
        self.aligners = Aligners(card) if card.aligns_views else None

    def forward(self, view: int, images: Tensor) -> Tensor:
        """Logits (batch, objects, height, width) from one view's RGB (batch, height, width, 3)."""
        planes = balanced(images) if self.card.balances_white else standardised(images)
        logits: Tensor = self.views[view](planes).float()
        return logits

    def masks(self, view: int, images: Tensor) -> Tensor:
        """The share of each pixel that each object covers, from 0 to 1."""
        covered: Tensor = (self(view, images).sigmoid() - NOISE_FLOOR) / (1 - 2 * NOISE_FLOOR)
        return covered.clamp(0, 1)
