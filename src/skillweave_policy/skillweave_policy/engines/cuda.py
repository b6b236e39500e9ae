"""A whole plan as one CUDA graph, so that its hundreds of small kernels cost one launch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skillweave_core.errors import SkillWeaveError
from skillweave_policy.cards import Card, Embodiment, PolicyCard
from skillweave_policy.engines import Engine, assembled
from skillweave_policy.models.programs import engine_inputs, programs_for
from skillweave_policy.preset import Architecture, Timing

WARM_UP_RUNS = 3  # cuDNN picks its kernels in the first, which a capture does not allow
MAX_PLAN_ERROR, MAX_MASK_ERROR = 0.01, 8  # rad; of 255
REMEDY = "Use --device cpu."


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


def cuda_engines(folder: Path | None, card: Card) -> list[Engine]:
    """Each has first given, for one set of inputs, what the CPU gives."""
    programs = programs_for(card, folder)
    inputs = _trial_inputs(card, programs)
    with torch.no_grad():
        expected = [engine(*inputs)[0] for engine in assembled(card, programs)]
    engines: list[Engine] = [*map(CudaEngine, assembled(card, [each.cuda() for each in programs]))]
    for engine, on_cpu in zip(engines, expected, strict=True):
        try:
            on_gpu = engine(*(tensor.numpy() for tensor in inputs))[0]
        except RuntimeError as error:
            raise SkillWeaveError(f"CUDA cannot run the networks: {error}. {REMEDY}") from error
        allowed = MAX_PLAN_ERROR if isinstance(card, PolicyCard) else MAX_MASK_ERROR
        if not (gap := (torch.from_numpy(on_gpu).float() - on_cpu).abs().max()) <= allowed:
            raise SkillWeaveError(
                f"A network's result on CUDA is {gap:.3g} off the CPU's. {REMEDY}"
            )
    return engines


def examine_cuda() -> str:
    robot = Embodiment(robot="", arm_joints=[""], hand_joints=[], cameras=[""], rate_hz=1)
    sizes = {"visual_features": 8, "condition_features": 8, "unet_channels": (8, 8)}
    counts = dict.fromkeys(("resnet_stages", "unet_blocks", "unet_kernel", "sampling_steps"), 3)
    timing = Timing(committed_ticks=2, chunk_ticks=4, replan_ticks=2)
    common = {"fingerprint": "", "embodiment": robot, "image_size": 32, "objects": [""]}
    for crop_size in (None, 8):
        model = Architecture.model_validate(sizes | counts | {"crop_size": crop_size})
        own = {"vision": "mask", "model": model, "timing": timing, "aligns_views": True}
        cuda_engines(None, PolicyCard.model_validate(common | own))
    return f"networks run on {torch.cuda.get_device_name()}, which plans as the CPU does"


def _trial_inputs(card: Card, programs: Sequence[nn.Module]) -> list[Tensor]:
    blank = engine_inputs(card, programs)
    seeded = torch.Generator().manual_seed(0)
    drawn = [torch.rand(each.shape, generator=seeded) for each in blank]
    inputs = [
        (255 * values).byte() if each.dtype == torch.uint8 else values
        for each, values in zip(blank, drawn, strict=True)
    ]
    if isinstance(card, PolicyCard):  # a state far from the demonstrations would magnify rounding
        inputs[2] = programs[0].get_buffer("network.state_scale.mean").clone()
    return inputs
