"""The small U-Nets that predict object masks, one per view."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.models.pixels import standardised

NOISE_FLOOR = 0.1  # faint guesses, summed over the background, would move a mask's centroid


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Unet(nn.Module):
    def __init__(self, widths: Sequence[int], objects: int) -> None:
        super().__init__()
        self.entry = _convolution(3, widths[0])
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(a, b, stride=2), _convolution(b, b))
            for a, b in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[-2::-1])
        self.exit = nn.Conv2d(widths[0], objects, 1)
        self.exit.state_dict()["bias"].fill_(-4)  # most pixels are background

    def forward(self, images: Tensor) -> Tensor:
        skips = [self.entry(images)]
        for level in self.down:
            skips.append(level(skips[-1]))
        hidden = skips.pop()
        for narrow, level in zip(self.narrow, self.up, strict=True):
            hidden = level(functional.interpolate(narrow(hidden), scale_factor=2) + skips.pop())
        logits: Tensor = self.exit(hidden)
        return logits


class MaskNetwork(nn.Module):
    def __init__(self, card: MaskPredictorCard) -> None:
        super().__init__()
        self.card = card
        self.views = nn.ModuleList(
            _Unet(card.channels, len(card.objects)) for _ in card.embodiment.cameras
        )

    def forward(self, view: int, images: Tensor) -> Tensor:
        """Logits (batch, objects, size, size) from one view's RGB (batch, size, size, 3)."""
        logits: Tensor = self.views[view](standardised(images)).float()
        return logits

    def masks(self, view: int, images: Tensor) -> Tensor:
        """The share of each pixel that each object covers, from 0 to 1."""
        covered: Tensor = (self(view, images).sigmoid() - NOISE_FLOOR) / (1 - 2 * NOISE_FLOOR)
        return covered.clamp(0, 1)
