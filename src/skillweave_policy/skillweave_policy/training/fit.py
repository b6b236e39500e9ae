"""The optimisation loop: progress, mixed precision, and carrying on after an interruption."""

import ctypes
import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor, nn
from tqdm import tqdm

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_policy.preset import Budget, Optimiser
from skillweave_policy.storage import fastest_dtype
from skillweave_policy.training import distributed
from skillweave_policy.training.curves import Curve

CHECKPOINT_INTERVAL_S = 20.0
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fastest_dtype(device) == torch.bfloat16)


def fit(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    budget: Budget,
    settings: Optimiser,
    checkpoint: Path,
    title: str,
    seed: int,
) -> None:
    """Train the parameters that require gradients. `batch_loss` draws from torch's generator.

    Each step seeds that generator, so a resumed run ends exactly as an unbroken one does.
    """
    _keep_freed_memory()
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    device = next(iter(trained.values())).device
    groups = [
        {
            "params": [p for name, p in trained.items() if (".resnet." in name) == is_resnet],
            "lr": rate,
        }
        for is_resnet, rate in (
            (False, budget.learning_rate),
            (True, budget.learning_rate * settings.encoder_rate_share),
        )
    ]
    optimiser = torch.optim.AdamW(
        groups, betas=settings.betas, weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _rate(step / budget.steps, settings.warm_up_share)
    )
    parts: dict[str, nn.Module | torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler]
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        try:
            for name, state in torch.load(checkpoint, device, weights_only=True).items():
                parts[name].load_state_dict(state)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, OSError, EOFError, LookupError, UnpicklingError) as error:
            raise SkillWeaveError(
                f"{checkpoint} is damaged. Delete it, and {title} starts again."
            ) from error

    saved_at, average = time.monotonic(), None
    first = schedule.last_epoch
    curve = Curve(checkpoint, first, budget.steps)
    batch_loss = distributed.with_shared_gradients(network, batch_loss)
    steps, is_quiet = range(first, budget.steps), not distributed.is_leader()
    progress = tqdm(steps, title, budget.steps, initial=first, unit="step", disable=is_quiet)
    for step in progress:
        torch.manual_seed(seed * 2**24 + step * distributed.world_size() + distributed.rank())
        with mixed_precision(device):
            loss = batch_loss()
        if not math.isfinite(value := loss.item()):
            raise SkillWeaveError(f"{title} diverged. Lower the preset's learning_rate.")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trained.values(), settings.max_gradient_norm, foreach=True)
        optimiser.step()
        schedule.step()
        curve.add(step, value)
        average = value if average is None else 0.98 * average + 0.02 * value
        progress.set_postfix(loss=f"{average:.4f}", refresh=False)
        is_due = time.monotonic() - saved_at > CHECKPOINT_INTERVAL_S or step == budget.steps - 1
        if is_due and distributed.is_leader():
            _save({name: part.state_dict() for name, part in parts.items()}, checkpoint, curve)
            saved_at = time.monotonic()


def _save(state: dict[str, object], checkpoint: Path, curve: Curve) -> None:
    torch.save(state, content := io.BytesIO())  # in a file, torch would hide a full disk's error
    try:
        with staged(checkpoint) as draft:
            draft.write_bytes(content.getbuffer())
        curve.write()
    except OSError as error:
        raise SkillWeaveError(
            f"Cannot save {checkpoint}: {error.strerror}. Make room, and run it again to resume."
        ) from error


def _keep_freed_memory() -> None:
    """By default glibc hands large blocks back, and each step pays to fault them in again."""
    for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, 2**29)


def _rate(progress: float, warm_up: float) -> float:
    return min(0.05 + progress / warm_up, (1 - progress) / (1 - warm_up))
