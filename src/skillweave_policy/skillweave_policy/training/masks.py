"""Training the mask predictor on every sub-task's labelled frames."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.preset import Preset
from skillweave_policy.storage import best_device
from skillweave_policy.training.augmentation.pictures import disturbed
from skillweave_policy.training.dataset import Dataset
from skillweave_policy.training.fit import fit
from skillweave_policy.training.samples import draw_from_each


def train_mask_network(
    card: MaskPredictorCard, datasets: Sequence[Dataset], preset: Preset, work: Path, seed: int
) -> MaskNetwork:
    torch.manual_seed(seed)
    device, budget = best_device(), preset.mask_predictor.training
    network = MaskNetwork(card).to(device)

    def view_loss(view: int) -> Tensor:
        images, masks, _ = draw_from_each(datasets, view, budget.batch, device)
        pictures, masks, _ = disturbed(images, masks, preset.mask_predictor.augmentations)
        return _segmentation_loss(network(view, pictures), masks)

    def batch_loss() -> Tensor:
        return torch.stack([view_loss(view) for view in range(len(network.views))]).mean()

    fit(network.views, batch_loss, budget, preset.optimiser, work / "masks.pt", "train masks", seed)
    return network


def _segmentation_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and a soft Dice term so that an object of a few pixels counts in full."""
    predicted, over = logits.sigmoid(), (0, 2, 3)
    dice = (predicted - masks).square().sum(over) / ((predicted**2 + masks**2).sum(over) + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + dice.mean()
