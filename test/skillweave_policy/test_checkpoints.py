from contextlib import nullcontext
from pathlib import Path

import pytest
import torch

from piped import curve
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.preset import Budget, Optimiser
from skillweave_policy.training import fit as fitting


def test_interrupted_training_ends_exactly_as_unbroken_training(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_INTERVAL_S", 0)

    def fitted(checkpoint, interrupt_after=None):
        torch.manual_seed(0)
        network, steps = torch.nn.Linear(3, 1), []

        def loss():
            if len(steps) == interrupt_after:
                raise KeyboardInterrupt
            steps.append(inputs := torch.randn(8, 3))
            return (network(inputs)[:, 0] - inputs.sum(1)).square().mean()

        fitting.fit(
            network,
            loss,
            Budget(steps=60, batch=8, learning_rate=0.1),
            Optimiser(),
            checkpoint,
            "",
            0,
        )
        return network.weight.detach(), len(steps)

    unbroken, _ = fitted(tmp_path / "unbroken.pt")
    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path / "broken.pt", interrupt_after=25)
    resumed, steps = fitted(tmp_path / "broken.pt")
    assert curve(tmp_path / "curves/broken") == curve(tmp_path / "curves/unbroken")
    assert list(curve(tmp_path / "curves/broken")) == list(range(1, 61))
    assert steps == 35 and torch.equal(resumed, unbroken)
    torch.testing.assert_close(unbroken, torch.ones(1, 3), atol=0.15, rtol=0)

    whole = (tmp_path / "broken.pt").read_bytes()
    for damaged in (b"", b"text", whole[: len(whole) // 2]):
        (tmp_path / "broken.pt").write_bytes(damaged)
        with pytest.raises(SkillWeaveError, match="Delete it"):
            fitted(tmp_path / "broken.pt")


def test_a_full_disk_at_a_checkpoint_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "staged", lambda _: nullcontext(Path("/dev/full")))
    network, budget = torch.nn.Linear(1, 1), Budget(steps=1, batch=2, learning_rate=0.1)
    with pytest.raises(SkillWeaveError, match=r"No space left on device\. Make room"):
        fitting.fit(network, network.weight.sum, budget, Optimiser(), tmp_path / "a.pt", "", 0)
