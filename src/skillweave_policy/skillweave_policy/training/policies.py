"""Training one sub-task's diffusion policy."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from skillweave_core.task import Modality
from skillweave_policy.cards import PolicyCard
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.vision import attention_loss, mask_geometry
from skillweave_policy.planning import FAR_FROM_END_S
from skillweave_policy.preset import Budget, Training
from skillweave_policy.storage import best_device
from skillweave_policy.training import distributed
from skillweave_policy.training.augment import painted_outside, relit, shifted
from skillweave_policy.training.dataset import Dataset, Pictures
from skillweave_policy.training.fit import fit, mixed_precision
from skillweave_policy.training.mistakes import Motion, with_displaced_arm, with_stray_commands
from skillweave_policy.training.pretrained import find_pretrained, load_pretrained

NOISE_DRAWS = 4
ATTENTION_WEIGHT, PROGRESS_WEIGHT = 0.05, 0.3
STATISTICS_ROWS = 1000
FEATURE_BATCH = 32
LOST_MASK_SHARE, BLIND_SHARE = 0.02, 0.3
VISUAL_NOISE = 0.3  # of each stored feature's own spread
# Noise on mask geometry, in half-widths of the image: for a large mask, and for one that covers
# `TINY_MASK` of the image or less. A few pixels are the least reliable, and the easiest to hide.
GEOMETRY_NOISE, TINY_MASK_NOISE, TINY_MASK = 0.002, 0.05, 0.0017
# Guided fingers run ahead of their goals, but driven ones trail them by a few ticks.
MAX_FINGER_LAG_TICKS = 4


class PolicyTrainer:
    """Trains the whole network, then refines all but the encoder on stored features."""

    def __init__(
        self, card: PolicyCard, data: Dataset, modality: Modality, predictor: MaskNetwork | None
    ) -> None:
        self._card = card
        self._data = data
        self._predictor = predictor
        self._max_lag = MAX_FINGER_LAG_TICKS if modality == "kinesthetic" else 0
        self._device = best_device()

    def train(self, settings: Training, work: Path, seed: int) -> PolicyNetwork:
        torch.manual_seed(seed)
        network = self._network = PolicyNetwork(self._card).to(self._device)
        if settings.pretrained is not None:
            load_pretrained(network.encoder.resnet, find_pretrained(settings.pretrained))
        self._fit_normalisation()
        frames = len(self._data)
        self._train_whole(settings.whole_network.for_frames(frames), work / "whole.pt", seed)
        network.encoder.eval().requires_grad_(False)
        if settings.frozen_encoder is not None:
            torch.manual_seed(seed)
            features = self._stored_features(settings.frozen_samples)
            self._refine(
                features, settings.frozen_encoder.for_frames(frames), work / "frozen.pt", seed + 1
            )
        return network

    def _train_whole(self, budget: Budget, checkpoint: Path, seed: int) -> None:
        def batch_loss() -> Tensor:
            rows = torch.randint(len(self._data), (distributed.share_of(budget.batch),))
            visual, geometry, misplaced_attention = self._look(rows)
            action_loss = self._action_loss(rows, visual, geometry, NOISE_DRAWS)
            return action_loss + ATTENTION_WEIGHT * misplaced_attention

        fit(self._network, batch_loss, budget, checkpoint, f"train {self._card.subtask}", seed)

    def _refine(self, features: list[Tensor], budget: Budget, checkpoint: Path, seed: int) -> None:
        def batch_loss() -> Tensor:
            picks = torch.randint(len(features[0]), (distributed.share_of(budget.batch),))
            rows, visual, geometry = (column[picks] for column in features)
            # Stored features no longer vary, and could be learnt by heart.
            visual = visual + VISUAL_NOISE * spread * torch.randn_like(visual)
            return self._action_loss(rows, visual, geometry, draws=1)

        spread = features[1].std(0)
        fit(self._network, batch_loss, budget, checkpoint, f"refine {self._card.subtask}", seed)

    @torch.no_grad()
    def _stored_features(self, most: int) -> list[Tensor]:
        """This process's rows, each twice at most, with their features and mask geometry."""
        rows = torch.randperm(len(self._data)).repeat(2)[:most][
            distributed.rank() :: distributed.world_size()
        ]
        with mixed_precision(self._device):
            title, is_quiet = f"encode {self._card.subtask}", not distributed.is_leader()
            batches = tqdm(rows.split(FEATURE_BATCH), title, unit="batch", disable=is_quiet)
            visual, geometry, _ = zip(*map(self._look, batches), strict=True)
        return [rows, torch.cat(visual), torch.cat(geometry)]

    @torch.no_grad()
    def _fit_normalisation(self) -> None:
        network, rows = self._network, torch.randint(len(self._data), (STATISTICS_ROWS,))
        state, committed, chunk = self._motion(rows)
        network.state_scale.fit(state)
        network.action_scale.fit(chunk - network.origin(committed))
        geometry = [mask_geometry(self._true_masks(part)) for part in rows.split(FEATURE_BATCH)]
        network.geometry_scale.fit(torch.cat(geometry).flatten(1))

    def _look(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Visual features, mask geometry and the attention loss of augmented pictures.

        As in a rollout, the network is given predicted masks. The labels only supervise it.
        """
        images = self._column(self._data.images, rows)
        true = self._true_masks(rows)
        given = self._predicted_masks(images)
        given *= torch.rand(*given.shape[:2], 1, 1, device=self._device) > LOST_MASK_SHARE
        # Taken before the crop, which would blur the very positions that it is there to give.
        geometry = mask_geometry(given)

        pictures = relit(images.flatten(0, 1))
        if self._card.vision == "mask":
            pictures = painted_outside(pictures, true.flatten(0, 1))
        pictures, masks = shifted(pictures, torch.stack([given, true], 2).flatten(0, 1))
        given, true = masks.unflatten(0, images.shape[:2]).unbind(2)
        visual, log_attention = self._network.encoder(pictures.view(images.shape), given)
        return visual, geometry, attention_loss(log_attention, true)

    def _true_masks(self, rows: Tensor) -> Tensor:
        if self._predictor is None:
            return torch.zeros(len(rows), *self._data.images.shape[1:4], device=self._device)
        index = self._predictor.card.objects.index(self._card.object)
        return self._column(self._data.masks, rows)[:, index] / 255

    @torch.no_grad()
    def _predicted_masks(self, images: Tensor) -> Tensor:
        if self._predictor is None:
            return torch.zeros(images.shape[:4], device=self._device)
        index = self._predictor.card.objects.index(self._card.object)
        views = [self._predictor.masks(*view) for view in enumerate(images.unbind(1))]
        return torch.stack(views, dim=1)[:, :, index]

    def _motion(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Proprioception, committed targets and the chunk to predict, with a rollout's errors."""
        data, is_arm = self._data, self._network.is_arm
        position = torch.from_numpy(data.position[rows.numpy()])
        earlier = rows - torch.minimum(torch.randint_like(rows, self._max_lag + 1), position)
        now, lagging = self._column(data.joints, rows), self._column(data.joints, earlier)
        future, lead = self._column(data.future, rows), self._card.timing.committed_ticks
        joints = torch.where(is_arm.bool(), now, lagging)
        motion = Motion(self._column(data.tool, rows), joints, future[:, :lead], future[:, lead:])
        # Millimetres are lost in bfloat16.
        with torch.autocast(self._device.type, enabled=False):
            motion = with_displaced_arm(
                with_stray_commands(motion, is_arm),
                self._column(data.jacobian, rows),
                self._column(data.fingertips, rows),
            )
        state = self._network.state(motion.tool, motion.joints, motion.committed)
        return state, motion.committed, motion.chunk

    def _action_loss(self, rows: Tensor, visual: Tensor, geometry: Tensor, draws: int) -> Tensor:
        network = self._network
        state, committed, chunk = self._motion(rows)
        tininess = TINY_MASK / geometry[..., 1:2].square().clamp(min=TINY_MASK)
        noise = GEOMETRY_NOISE + TINY_MASK_NOISE * tininess
        geometry = geometry + noise * torch.randn_like(geometry)
        if network.uses_geometry:
            # Learnt features suffer most when the demonstrator leaves, so they are not relied on.
            visual = visual * (torch.rand_like(visual[:, :1]) > BLIND_SHARE)
        condition = network.condition(visual, geometry, state)
        remaining = (self._column(self._data.remaining_s, rows) / FAR_FROM_END_S).clamp(max=1)
        mistimed = functional.binary_cross_entropy_with_logits(
            network.remaining_logit(condition), remaining
        )
        return (
            network.denoising_loss(condition, committed, chunk, draws) + PROGRESS_WEIGHT * mistimed
        )

    def _column(self, column: np.ndarray | Pictures, rows: Tensor) -> Tensor:
        return torch.from_numpy(column[rows.numpy()]).to(self._device)
