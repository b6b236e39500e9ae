"""A whole plan as one CUDA graph, so that its hundreds of small kernels cost one launch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from skillweave_policy.cards import Card
from skillweave_policy.engines import Engine, assembled
from skillweave_policy.models.programs import programs_for

WARM_UP_RUNS = 3  # cuDNN picks its kernels in the first, which a capture does not allow


class CudaEngine:
    """It captures a graph for each new shape of its inputs."""

    def __init__(self, program: Engine) -> None:
        self._program = program
        self._graphs: dict[object, tuple[Callable[[], None], list[Tensor], Sequence[Tensor]]] = {}

    @torch.no_grad()
    def __call__(self, *arrays: NDArray[Any]) -> Sequence[NDArray[Any]]:
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._graphs:
            inputs = [torch.from_numpy(array).cuda() for array in arrays]
            self._warm_up(inputs)
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                self._graphs[shapes] = graph.replay, inputs, self._program(*inputs)
        replay, inputs, outputs = self._graphs[shapes]
        for tensor, array in zip(inputs, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))
        replay()
        return [tensor.cpu().numpy() for tensor in outputs]

    def _warm_up(self, inputs: list[Tensor]) -> None:
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(WARM_UP_RUNS):
                self._program(*inputs)
        torch.cuda.synchronize()


def cuda_engines(folder: Path, card: Card) -> list[Engine]:
    programs = [program.cuda() for program in programs_for(card, folder)]
    return [CudaEngine(program) for program in assembled(card, programs)]
