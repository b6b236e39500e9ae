"""Telling how a camera has moved since the demonstrations, so that its view can be put back.

Landmarks that the network chooses itself are found in the picture, and compared with where they
used to be at these joint angles. A *correction* (..., 4) takes a point z = x + iy of the picture to
z + a·z + b. It holds the real and imaginary parts of a, which scales and turns, and then of b.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import Card
from skillweave_policy.models.layers import convolution
from skillweave_policy.models.normaliser import Normaliser
from skillweave_policy.models.pixels import axes_of, balanced

LANDMARKS, WIDTHS, POSE_FEATURES = 16, (16, 32), 128
# Of the landmarks' weight: what holds a correction at zero when they say little.
TURN_PRIOR, SHIFT_PRIOR = 0.02, 0.01


class Aligner(nn.Module):
    """For one camera."""

    heeded: Tensor

    def __init__(self, joints: int) -> None:
        super().__init__()
        narrow, wide = WIDTHS
        self.register_buffer("heeded", torch.ones(joints))
        self.scale = Normaliser(joints)
        self.features = nn.Sequential(
            convolution(3, narrow, stride=2),
            convolution(narrow, wide, stride=2),
            convolution(wide, wide),
            convolution(wide, wide),
        )
        self.heat = nn.Conv2d(wide, LANDMARKS, 1)
        self.usual = nn.Sequential(
            nn.Linear(joints, POSE_FEATURES),
            nn.SiLU(),
            nn.Linear(POSE_FEATURES, POSE_FEATURES),
            nn.SiLU(),
            nn.Linear(POSE_FEATURES, 3 * LANDMARKS),
        )

    def forward(self, images: Tensor, joints: Tensor) -> Tensor:
        """Corrections (batch, 4), from RGB (batch, height, width, 3) at half the canvas's size."""
        heat = self.heat(self.features(balanced(images)))
        with torch.autocast(images.device.type, enabled=False):
            heat = heat.float()
            weights = heat.flatten(2).softmax(2).view_as(heat)
            xs, ys = axes_of(heat)
            found = torch.stack([weights.sum(2) @ xs, weights.sum(3) @ ys], dim=2)
            usual, trust = (
                self.usual(self.scale(joints) * self.heeded).view(-1, LANDMARKS, 3).split(2, dim=2)
            )
            sharpness = weights.square().sum((2, 3))
            return fitted_correction(found, usual, sharpness * trust[..., 0].sigmoid())


class Aligners(nn.ModuleList):
    def __init__(self, card: Card) -> None:
        robot = card.embodiment
        super().__init__(Aligner(robot.joint_count) for _ in robot.cameras)

    def forward(self, images: Tensor, joints: Tensor) -> Tensor:
        """Corrections (batch, views, 4), from RGB (batch, views, height, width, 3)."""
        return torch.stack([own(halved(images[:, n]), joints) for n, own in enumerate(self)], 1)


def halved(images: Tensor) -> Tensor:
    return functional.avg_pool2d(images.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


def corrected(points: Tensor, corrections: Tensor) -> Tensor:
    """`points` are (..., n, 2), and `corrections` (..., 4)."""
    grow, turn, right, down = corrections[..., None, :].unbind(-1)
    x, y = points.unbind(-1)
    return torch.stack([x + grow * x - turn * y + right, y + turn * x + grow * y + down], -1)


def corrected_geometry(geometry: Tensor, corrections: Tensor) -> Tensor:
    """`mask_geometry` (..., objects, 6), as the camera would have seen it from its old place."""
    visible, size, centroid, spread = geometry.split([1, 1, 2, 2], dim=-1)
    scale = 1 + corrections[..., None, :1]
    centroid = visible * corrected(centroid / visible.clamp(min=1e-3), corrections)
    return torch.cat([visible, scale * size, centroid, scale * spread], dim=-1)


def fitted_correction(found: Tensor, usual: Tensor, weights: Tensor) -> Tensor:
    """The one that best takes points (batch, n, 2) to their usual places, by least squares."""
    (x, y), (right, down) = found.unbind(2), (usual - found).unbind(2)

    def total(values: Tensor) -> Tensor:
        return (weights * values).sum(1, keepdim=True)

    mass = weights.sum(1, keepdim=True) + SHIFT_PRIOR
    mean_x, mean_y = total(x) / mass, total(y) / mass
    x, y = x - mean_x, y - mean_y
    spread = total(x * x + y * y) + TURN_PRIOR
    grow, turn = total(x * right + y * down) / spread, total(x * down - y * right) / spread
    shift_x = total(right) / mass - grow * mean_x + turn * mean_y
    shift_y = total(down) / mass - turn * mean_x - grow * mean_y
    return torch.cat([grow, turn, shift_x, shift_y], dim=1)
