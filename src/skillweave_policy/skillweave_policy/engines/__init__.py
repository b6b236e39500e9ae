"""Running a saved model fast. Every engine is made from the one torch definition."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from skillweave_policy.cards import Card, PolicyCard
from skillweave_policy.devices import uses_cuda
from skillweave_policy.engines.exports import exports_for

# From arrays to arrays, or from tensors to tensors, as a module in `models/programs.py`.
Engine = Callable[..., Sequence[Any]]


def open_engines(folder: Path, card: Card, threads: int) -> list[Engine]:
    """One for a policy, and one for each camera of a mask predictor."""
    if uses_cuda():
        from skillweave_policy.engines.cuda import cuda_engines

        return cuda_engines(folder, card)
    from skillweave_policy.engines.cpu import cpu_engines

    return cpu_engines(folder, card, threads)


def assembled(
    card: Card, programs: Sequence[Engine], shared_out: Callable[[Engine], Engine] = lambda e: e
) -> list[Engine]:
    """A policy's two programs make one engine. `shared_out` may divide its sampler's work."""
    if not isinstance(card, PolicyCard):
        return list(programs)
    observe, denoise = programs
    return [partial(_plan, observe, shared_out(partial(_sample, denoise)))]


def _plan(observe: Engine, sample: Engine, *inputs: Any) -> Sequence[Any]:
    """Chunks, the seconds left and any attention, from `Observer` inputs, targets and noise."""
    *seen, committed, noise = inputs
    condition, schedule, *estimates = observe(*seen)
    return *sample(noise, schedule, condition, committed), *estimates


def _sample(denoise: Engine, noisy: Any, schedule: Any, *given: Any) -> Sequence[Any]:
    for step in schedule:
        noisy, chunks = denoise(noisy, step, *given)
    return (chunks,)


def prepare_engines(folder: Path, card: Card) -> None:
    """Do the slow work of a first use now, before several processes have to wait for it."""
    if not uses_cuda():
        exports_for(folder, card)
