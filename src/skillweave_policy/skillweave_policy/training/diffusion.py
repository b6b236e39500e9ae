"""Training one sub-task's diffusion policy."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from skillweave_policy.cards import PolicyCard
from skillweave_policy.models.aligner import Aligners
from skillweave_policy.models.crops import CropEncoder
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.vision import VisualEncoder, attention_loss, mask_geometry
from skillweave_policy.preset import Budget, Preset
from skillweave_policy.storage import load_weights
from skillweave_policy.training import distributed
from skillweave_policy.training.fit import fit, mixed_precision
from skillweave_policy.training.pretrained import find_pretrained, load_pretrained
from skillweave_policy.training.samples import PICTURE_BATCH, Samples

MOST_REPEATS = 4  # of one frame among the stored ones, each time changed otherwise


class PolicyTrainer:
    """A policy that sees crops learns from stored ones.

    One with a ResNet first learns as a whole, and then all but that is refined on stored features.
    """

    def __init__(self, name: str, card: PolicyCard, samples: Samples, preset: Preset) -> None:
        self.name = name
        self._card = card
        self._samples = samples
        self._preset = preset
        self._settings = preset.training

    def train(
        self, work: Path, seed: int, aligners: Aligners | None = None, start: Path | None = None
    ) -> PolicyNetwork:
        """`start` is a skill whose weights it begins with, and whose normalisation it keeps."""
        torch.manual_seed(seed)
        network = self._network = PolicyNetwork(self._card).to(self._samples.device)
        self._is_fresh = start is None
        if start is not None:
            load_weights(start, network).train().requires_grad_(True)
        if isinstance(network.encoder, CropEncoder):
            network.encoder.aligners = aligners
            self._train_on_crops(network.encoder, work, seed)
        else:
            self._train_on_pictures(network.encoder, work, seed)
        return network

    def _train_on_crops(self, encoder: CropEncoder, work: Path, seed: int) -> None:
        def look(rows: Tensor) -> tuple[Tensor, Tensor]:
            crops, geometry = encoder.look(*self._samples.on_another_day(rows))
            return crops.half(), geometry

        def batch_loss() -> Tensor:
            rows, crops, geometry = _picked(stored, budget.batch)
            return self._action_loss(rows, encoder(crops.float()), geometry, draws=1)

        self._fit_normalisation(lambda rows: look(rows)[1])
        stored, budget = self._stored(look), self._settings.on_crops
        self._fit(batch_loss, budget, work / "crops.pt", "train", seed)

    def _train_on_pictures(self, encoder: VisualEncoder, work: Path, seed: int) -> None:
        settings, samples = self._settings, self._samples

        def look(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            images, given, true, geometry = samples.pictures(rows)
            with mixed_precision(samples.device):
                visual, log_attention = encoder(images, given)
            return visual, geometry, attention_loss(log_attention, true)

        def whole_loss() -> Tensor:
            rows = samples.draw(distributed.share_of(settings.whole_network.batch))
            visual, geometry, misplaced_attention = look(rows)
            action_loss = self._action_loss(rows, visual, geometry, settings.noise_draws)
            return action_loss + settings.attention_weight * misplaced_attention

        if self._is_fresh and settings.pretrained is not None:
            load_pretrained(encoder.resnet, find_pretrained(settings.pretrained))
        self._fit_normalisation(lambda rows: mask_geometry(samples.true_masks(rows)))
        self._fit(whole_loss, settings.whole_network, work / "whole.pt", "train", seed)
        encoder.eval().requires_grad_(False)
        if settings.frozen_encoder is not None:
            torch.manual_seed(seed)
            stored = self._stored(lambda rows: look(rows)[:2])
            self._refine(stored, settings.frozen_encoder, work / "frozen.pt", seed + 1)

    def _refine(self, stored: list[Tensor], budget: Budget, checkpoint: Path, seed: int) -> None:
        def batch_loss() -> Tensor:
            rows, visual, geometry = _picked(stored, budget.batch)
            # Stored features no longer vary, and could be learnt by heart.
            if noise := self._samples.augmentations.feature_noise:
                visual = visual + noise.size * spread * torch.randn_like(visual)
            return self._action_loss(rows, visual, geometry, draws=1)

        spread = stored[1].std(0)
        self._fit(batch_loss, budget, checkpoint, "refine", seed)

    def _fit(
        self, loss: Callable[[], Tensor], budget: Budget, checkpoint: Path, verb: str, seed: int
    ) -> None:
        budget, title = self._settings.scaled(budget, len(self._samples)), f"{verb} {self.name}"
        fit(self._network, loss, budget, self._preset.optimiser, checkpoint, title, seed)

    @torch.no_grad()
    def _stored(self, look: Callable[[Tensor], Sequence[Tensor]]) -> list[Tensor]:
        """This process's rows, and what `look` makes of their pictures."""
        orders = [torch.randperm(len(self._samples)) for _ in range(MOST_REPEATS)]
        rows = distributed.own_part(torch.cat(orders)[: self._settings.frozen_samples])
        title, is_quiet = f"encode {self.name}", not distributed.is_leader()
        batches = tqdm(rows.split(PICTURE_BATCH), title, unit="batch", disable=is_quiet)
        return [rows, *map(torch.cat, zip(*map(look, batches), strict=True))]

    @torch.no_grad()
    def _fit_normalisation(self, geometry_of: Callable[[Tensor], Tensor]) -> None:
        if not self._is_fresh:
            return
        network, samples, floors = self._network, self._samples, self._settings.spread_floors
        rows = samples.draw(self._settings.statistics_samples)
        geometry = torch.cat([geometry_of(part) for part in rows.split(PICTURE_BATCH)])
        miss, geometry = samples.missed(rows, geometry)
        state, committed, chunk = samples.motion(rows, miss)
        network.state_scale.fit(state, samples.state_floors(floors))
        least_step = samples.action_floors(floors, self._card.model.hand_offsets)
        network.action_scale.fit(chunk - network.origin(committed), least_step)
        network.geometry_scale.fit(geometry.flatten(1), floors.geometry)

    def _action_loss(self, rows: Tensor, visual: Tensor, geometry: Tensor, draws: int) -> Tensor:
        network, samples = self._network, self._samples
        miss, geometry = samples.missed(rows, geometry)
        state, committed, chunk = samples.motion(rows, miss)
        geometry = samples.blurred(geometry)
        if blind := samples.augmentations.blind:
            # Learnt features suffer most when the demonstrator leaves, so they are not relied on.
            visual = visual * (torch.rand_like(visual[:, :1]) > blind.share)
        condition = network.condition(visual, geometry, state)
        mistimed = functional.binary_cross_entropy_with_logits(
            network.remaining_logit(condition), samples.share_left(rows, miss)
        )
        denoising = network.denoising_loss(condition, committed, chunk, draws)
        return denoising + self._settings.time_left_weight * mistimed


def _picked(stored: list[Tensor], batch: int) -> list[Tensor]:
    picks = torch.randint(len(stored[0]), (distributed.share_of(batch),))
    return [column[picks] for column in stored]
