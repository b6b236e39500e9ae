"""A hand that is beside where the demonstrator's was, and sees the objects from there.

In a few demonstrations the hand is always on its way to the right place, so going on as before
explains them as well as looking does. With misses, only looking explains them.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from skillweave_policy.preset.augmentations import MissObject
from skillweave_policy.training.parallax import Parallax

FLATTENING = (1.0, 1.0, 0.5)  # objects lie about on a table, and seldom higher or lower
LEAST_SIZE = 0.005


class Misses:
    """`parallaxes` are by the number of the mask, for those of the wrist cameras."""

    def __init__(
        self, parallaxes: Mapping[int, Parallax], settings: MissObject, device: torch.device
    ) -> None:
        self.settings = settings
        self._masks = list(parallaxes)
        responses, is_free = zip(
            *((p.response, p.is_free) for p in parallaxes.values()), strict=True
        )
        self._responses = torch.tensor(np.array(responses), dtype=torch.float32, device=device)
        self._is_free = torch.tensor(np.column_stack(is_free), device=device)

    def draw(self, rows: Tensor, tool: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        """Steps (batch, 3) of the tool in the base frame, and the geometry that is seen after them.

        A step is zero unless a wrist camera sees some object that is free.
        """
        settings, own = self.settings, geometry[:, self._masks]
        size = own[..., 1:2].clamp(min=LEAST_SIZE)
        is_free = self._is_free[rows][..., None] & (own[..., :1] >= 1)
        # In half-widths for each metre. The nearest object sets how large a step may be.
        gains = is_free * size * self._responses[:, :2].norm(dim=2).mean(1, keepdim=True)
        gain = gains.amax(1)
        spread = (settings.shift / gain.clamp(min=1e-6)).clamp(max=settings.most_metres)
        spread = spread * (gain > 0) * (torch.rand_like(gain) < settings.share)
        steps = spread * torch.randn_like(tool[:, :3]) * tool.new_tensor(FLATTENING)

        x_axis, y_axis = tool[:, 3:].chunk(2, dim=1)
        axes = torch.stack([x_axis, y_axis, torch.linalg.cross(x_axis, y_axis)], dim=1)
        change = is_free * size * torch.einsum("mct,btw,bw->bmc", self._responses, axes, steps)
        nearer = 1 / (1 + change[..., 2:]).clamp(0.5, 2)
        seen = geometry.clone()
        seen[:, self._masks, 1:6] = nearer * torch.cat(
            [own[..., 1:2], own[..., 2:4] + change[..., :2], own[..., 4:6]], dim=2
        )
        return steps, seen
