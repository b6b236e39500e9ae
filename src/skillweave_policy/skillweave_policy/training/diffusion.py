"""Training one sub-task's diffusion policy."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from skillweave_policy.cards import PolicyCard
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.vision import attention_loss, mask_geometry
from skillweave_policy.preset import Budget, Preset
from skillweave_policy.training import distributed
from skillweave_policy.training.fit import fit, mixed_precision
from skillweave_policy.training.pretrained import find_pretrained, load_pretrained
from skillweave_policy.training.samples import PICTURE_BATCH, Samples


class PolicyTrainer:
    """Trains the whole network, then refines all but the encoder on stored features."""

    def __init__(self, name: str, card: PolicyCard, samples: Samples, preset: Preset) -> None:
        self.name = name
        self._card = card
        self._samples = samples
        self._preset = preset
        self._settings = preset.training

    def train(self, work: Path, seed: int) -> PolicyNetwork:
        settings, frames = self._settings, len(self._samples)
        torch.manual_seed(seed)
        network = self._network = PolicyNetwork(self._card).to(self._samples.device)
        if settings.pretrained is not None:
            load_pretrained(network.encoder.resnet, find_pretrained(settings.pretrained))
        self._fit_normalisation()
        self._train_whole(settings.scaled(settings.whole_network, frames), work / "whole.pt", seed)
        network.encoder.eval().requires_grad_(False)
        if settings.frozen_encoder is not None:
            torch.manual_seed(seed)
            features = self._stored_features(settings.frozen_samples)
            budget = settings.scaled(settings.frozen_encoder, frames)
            self._refine(features, budget, work / "frozen.pt", seed + 1)
        return network

    def _train_whole(self, budget: Budget, checkpoint: Path, seed: int) -> None:
        def batch_loss() -> Tensor:
            rows = self._samples.draw(distributed.share_of(budget.batch))
            visual, geometry, misplaced_attention = self._look(rows)
            action_loss = self._action_loss(rows, visual, geometry, self._settings.noise_draws)
            return action_loss + self._settings.attention_weight * misplaced_attention

        optimiser = self._preset.optimiser
        fit(self._network, batch_loss, budget, optimiser, checkpoint, f"train {self.name}", seed)

    def _refine(self, features: list[Tensor], budget: Budget, checkpoint: Path, seed: int) -> None:
        def batch_loss() -> Tensor:
            picks = torch.randint(len(features[0]), (distributed.share_of(budget.batch),))
            rows, visual, geometry = (column[picks] for column in features)
            # Stored features no longer vary, and could be learnt by heart.
            if noise := self._samples.augmentations.feature_noise:
                visual = visual + noise.size * spread * torch.randn_like(visual)
            return self._action_loss(rows, visual, geometry, draws=1)

        spread, optimiser = features[1].std(0), self._preset.optimiser
        fit(self._network, batch_loss, budget, optimiser, checkpoint, f"refine {self.name}", seed)

    @torch.no_grad()
    def _stored_features(self, most: int) -> list[Tensor]:
        """This process's rows, each twice at most, with their features and mask geometry."""
        rows = distributed.own_part(torch.randperm(len(self._samples)).repeat(2)[:most])
        with mixed_precision(self._samples.device):
            title, is_quiet = f"encode {self.name}", not distributed.is_leader()
            batches = tqdm(rows.split(PICTURE_BATCH), title, unit="batch", disable=is_quiet)
            visual, geometry, _ = zip(*map(self._look, batches), strict=True)
        return [rows, torch.cat(visual), torch.cat(geometry)]

    @torch.no_grad()
    def _fit_normalisation(self) -> None:
        network, samples, floors = self._network, self._samples, self._settings.spread_floors
        rows = samples.draw(self._settings.statistics_samples)
        state, committed, chunk = samples.motion(rows)
        network.state_scale.fit(state, samples.state_floors(floors))
        least_step = samples.action_floors(floors, self._card.model.hand_offsets)
        network.action_scale.fit(chunk - network.origin(committed), least_step)
        geometry = [mask_geometry(samples.true_masks(part)) for part in rows.split(PICTURE_BATCH)]
        network.geometry_scale.fit(torch.cat(geometry).flatten(1), floors.geometry)

    def _look(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Visual features, mask geometry and the attention loss."""
        images, given, true, geometry = self._samples.pictures(rows)
        visual, log_attention = self._network.encoder(images, given)
        return visual, geometry, attention_loss(log_attention, true)

    def _action_loss(self, rows: Tensor, visual: Tensor, geometry: Tensor, draws: int) -> Tensor:
        network, samples = self._network, self._samples
        state, committed, chunk = samples.motion(rows)
        geometry = samples.blurred(geometry)
        if blind := samples.augmentations.blind:
            # Learnt features suffer most when the demonstrator leaves, so they are not relied on.
            visual = visual * (torch.rand_like(visual[:, :1]) > blind.share)
        condition = network.condition(visual, geometry, state)
        mistimed = functional.binary_cross_entropy_with_logits(
            network.remaining_logit(condition), samples.share_left(rows)
        )
        denoising = network.denoising_loss(condition, committed, chunk, draws)
        return denoising + self._settings.time_left_weight * mistimed
