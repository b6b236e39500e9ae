"""Training the aligners, on every sub-task's pictures as a moved camera would have taken them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skillweave_core.robot import Robot
from skillweave_policy.cards import Card
from skillweave_policy.models.aligner import Aligner, Aligners, corrected, halved
from skillweave_policy.preset import AlignerPreset, Optimiser
from skillweave_policy.storage import best_device
from skillweave_policy.training.augmentation.pictures import disturbed
from skillweave_policy.training.dataset import Dataset
from skillweave_policy.training.fit import fit
from skillweave_policy.training.samples import draw_from_each

# Where a correction has to be right, and the error that is as good as none, in half-widths.
PROBES, EXACT = ((-0.3, -0.3), (-0.3, 0.3), (0.3, -0.3), (0.3, 0.3)), 0.005
LEAST_SPREADS = (0.2, 0.3)  # rad, of the arm's and the hand's joints


def train_aligners(
    card: Card,
    robot: Robot,
    datasets: Sequence[Dataset],
    settings: AlignerPreset,
    optimiser: Optimiser,
    work: Path,
    seed: int,
) -> Aligners:
    torch.manual_seed(seed)
    device, budget = best_device(), settings.training
    network, probes = Aligners(card).to(device), torch.tensor(PROBES, device=device)
    joints = torch.from_numpy(np.concatenate([data.joints for data in datasets])).to(device)
    for camera, aligner in zip(robot.cameras, network, strict=True):
        assert isinstance(aligner, Aligner)
        # What matters to a camera on the wrist is where it sits on the hand, and not the room.
        heeded = robot.per_joint(arm=not robot.is_on_wrist(camera), hand=1)
        aligner.heeded.copy_(torch.from_numpy(heeded))
        aligner.scale.fit(joints, torch.tensor(robot.tolerances(*LEAST_SPREADS)).to(joints))

    def view_loss(view: int) -> Tensor:
        images, masks, joints = draw_from_each(datasets, view, budget.batch, device)
        # Mirrored edges, since streaks would give the move away.
        images, _, corrections = disturbed(
            halved(images), functional.avg_pool2d(masks, 2), settings.augmentations, "reflection"
        )
        found = network[view](images, joints)
        errors = corrected(probes, found) - corrected(probes, corrections)
        return (errors.square().sum(2) + EXACT**2).sqrt().mean()

    def batch_loss() -> Tensor:
        return torch.stack([view_loss(view) for view in range(len(network))]).mean()

    fit(network, batch_loss, budget, optimiser, work / "aligners.pt", "train aligners", seed)
    return network
