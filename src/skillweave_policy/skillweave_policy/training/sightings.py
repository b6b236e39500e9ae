"""Where and when the demonstrations' cameras saw each object, for the monitors and hand-offs."""

from collections.abc import Sequence

import numpy as np
import torch

from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.storage import best_device
from skillweave_policy.training.dataset import Dataset

HIDDEN_SHARE, HIDDEN_SAMPLES = 0.05, 500


def start_views(data: Dataset, predictor: MaskNetwork) -> dict[str, list[list[float | None]]]:
    """From predicted masks, as those of a rollout will be."""
    cameras = predictor.card.embodiment.cameras
    views: dict[str, list[list[float | None]]] = {name: [] for name in predictor.card.objects}
    for start in data.images[data.is_start]:
        images = torch.tensor(start, device=best_device())
        found = torch.cat([predictor.masks(view, image[None]) for view, image in enumerate(images)])
        by_object = (255 * found).round().byte().cpu().numpy().swapaxes(0, 1)
        for rows, masks in zip(views.values(), by_object, strict=True):
            row = mask_locations(dict(zip(cameras, masks, strict=True)), cameras).ravel()
            rows.append([None if np.isnan(value) else round(float(value), 3) for value in row])
    return views


def often_hidden(data: Dataset, objects: Sequence[str]) -> list[str]:
    """Those of the data's objects that no camera saw in a fair share of the frames."""
    rows = np.linspace(0, len(data) - 1, HIDDEN_SAMPLES).astype(int)
    areas = np.array([data.masks[row].sum((2, 3)).max(1) / 255 for row in rows])
    shares = (areas < 1).mean(0)
    return [name for name, share in zip(objects, shares, strict=True) if share > HIDDEN_SHARE]
