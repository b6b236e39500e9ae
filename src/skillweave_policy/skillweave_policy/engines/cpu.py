"""ONNX Runtime, on exports that are filled with a model's weights."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from skillweave_policy.cards import WEIGHTS_FILE, Card, PolicyCard, damaged_weights
from skillweave_policy.engines import Engine, assembled
from skillweave_policy.engines.exports import exports_for

WEIGHT_PREFIX = "network."


class CpuEngine:
    def __init__(self, model: onnx.ModelProto, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin between plans would starve the other nodes.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self._names = [each.name for each in model.graph.input]

    def __call__(self, *arrays: NDArray[Any]) -> Sequence[NDArray[Any]]:
        return list(self._session.run(None, dict(zip(self._names, arrays, strict=True))))


class SplitEngine:
    """Gives each thread some of the candidates. Sharing out each small operation gains far less."""

    def __init__(self, engine: Engine, threads: int) -> None:
        self._engine, self._threads = engine, threads
        self._helpers = ThreadPoolExecutor(threads)

    def __call__(self, candidates: NDArray[Any], *common: NDArray[Any]) -> Sequence[NDArray[Any]]:
        own, *others = np.array_split(candidates, min(self._threads, len(candidates)))
        asked = [self._helpers.submit(self._engine, part, *common) for part in others]
        answers = [self._engine(own, *common), *(each.result() for each in asked)]
        return [np.concatenate(parts) for parts in zip(*answers, strict=True)]


def cpu_engines(folder: Path, card: Card, threads: int) -> list[Engine]:
    paths = exports_for(folder, card)
    try:
        weights = load_file(folder / WEIGHTS_FILE)
        models = [_filled(onnx.load(path, load_external_data=False), weights) for path in paths]
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise damaged_weights(folder) from error
    counts = [threads, 1] if isinstance(card, PolicyCard) else [threads] * len(models)
    programs = [CpuEngine(model, count) for model, count in zip(models, counts, strict=True)]
    return assembled(card, programs, partial(SplitEngine, threads=threads))


def _filled(model: onnx.ModelProto, weights: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """As constants, the weights can be packed, and folded into one another."""
    while model.graph.input[-1].name.startswith(WEIGHT_PREFIX):
        wanted = model.graph.input.pop()
        array = weights[wanted.name.removeprefix(WEIGHT_PREFIX)].astype(np.float32)
        if array.shape != tuple(each.dim_value for each in wanted.type.tensor_type.shape.dim):
            raise KeyError(wanted.name)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, wanted.name))
    return model
