"""Training the monitor that estimates a sub-task's time left."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillweave_policy.cards import TimeLeftCard
from skillweave_policy.models.normaliser import Normaliser
from skillweave_policy.monitors.time_left import HIDDEN_LAYERS, time_left_logit
from skillweave_policy.preset import Preset
from skillweave_policy.training import distributed
from skillweave_policy.training.fit import fit
from skillweave_policy.training.samples import Samples


class TimeLeftNetwork(nn.Module):
    """The weights of `time_left_logit`."""

    def __init__(self, card: TimeLeftCard) -> None:
        super().__init__()
        widths = [card.geometry_features + card.embodiment.state_features]
        widths += [card.width] * HIDDEN_LAYERS
        self.scale = Normaliser(widths[0])
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        self.exit = nn.Linear(card.width, 1)

    def forward(self, features: Tensor) -> Tensor:
        logit: Tensor = time_left_logit(self.state_dict(keep_vars=True), features).float()
        return logit


def train_time_left(
    name: str, card: TimeLeftCard, samples: Samples, preset: Preset, work: Path, seed: int
) -> TimeLeftNetwork:
    settings, floors = preset.time_left, preset.training.spread_floors
    torch.manual_seed(seed)
    network = TimeLeftNetwork(card).to(samples.device)
    # Predicting masks costs far more than a step, so it is done once.
    rows = torch.randperm(len(samples))[: settings.samples]
    geometry = samples.predicted_geometry(rows)

    def features(picks: Tensor) -> Tensor:
        state, _, _ = samples.motion(rows[picks])
        return torch.cat([samples.blurred(geometry[picks]).flatten(1), state], dim=1)

    def batch_loss() -> Tensor:
        picks = torch.randint(len(rows), (distributed.share_of(settings.training.batch),))
        logits = network(features(picks))
        return functional.binary_cross_entropy_with_logits(logits, samples.share_left(rows[picks]))

    mask_floors = torch.full((card.geometry_features,), floors.geometry, device=samples.device)
    least_spread = torch.cat([mask_floors, samples.state_floors(floors)])
    network.scale.fit(features(torch.arange(len(rows))), least_spread)
    budget = preset.training.scaled(settings.training, len(samples))
    fit(network, batch_loss, budget, preset.optimiser, work / "time.pt", f"time {name}", seed)
    return network
