"""Training the mask predictor on every sub-task's labelled frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.preset import Preset
from skillweave_policy.storage import best_device
from skillweave_policy.training import distributed
from skillweave_policy.training.augmentation.pictures import in_another_room, relit, shifted
from skillweave_policy.training.dataset import Dataset
from skillweave_policy.training.fit import fit


def train_mask_network(
    card: MaskPredictorCard, datasets: Sequence[Dataset], preset: Preset, work: Path, seed: int
) -> MaskNetwork:
    """Sub-tasks count equally, so frames without a demonstrator are not outnumbered."""
    torch.manual_seed(seed)
    device, budget = best_device(), preset.mask_predictor.training
    chosen = preset.mask_predictor.augmentations
    network = MaskNetwork(card).to(device)

    def view_loss(view: int) -> Tensor:
        share = -(-distributed.share_of(budget.batch) // len(datasets))
        drawn = [(data, torch.randint(len(data), (share,)).numpy()) for data in datasets]
        images = np.concatenate([data.images[rows, view] for data, rows in drawn])
        labels = np.concatenate([data.masks[rows, :, view] for data, rows in drawn])
        masks = torch.from_numpy(labels).to(device) / 255
        pictures = torch.from_numpy(images).to(device).float()
        if chosen.other_room:
            pictures = in_another_room(pictures, masks.sum(1).clamp(max=1), chosen.other_room)
        if chosen.relight:
            pictures = relit(pictures, chosen.relight)
        if chosen.shift:
            pictures, masks = shifted(pictures, masks, chosen.shift)
        return _segmentation_loss(network(view, pictures), masks)

    def batch_loss() -> Tensor:
        return torch.stack([view_loss(view) for view in range(len(network.views))]).mean()

    fit(network, batch_loss, budget, preset.optimiser, work / "masks.pt", "train masks", seed)
    return network


def _segmentation_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and a soft Dice term so that an object of a few pixels counts in full."""
    predicted, over = logits.sigmoid(), (0, 2, 3)
    dice = (predicted - masks).square().sum(over) / ((predicted**2 + masks**2).sum(over) + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + dice.mean()
