"""ONNX Runtime. An export holds no weights, so one serves every model of its architecture."""

import fcntl
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file

from skillweave_core.files import fingerprint, source_digest, staged
from skillweave_policy.cards import WEIGHTS_FILE, Card, PolicyCard, damaged_weights
from skillweave_policy.engines import Engine, assembled

DEFINITIONS = Path(__file__).parents[1] / "models"
# What a card says of one model in particular.
PARTICULARS = {"format_version", "fingerprint", "weights_digest", "objects"}
WEIGHT_PREFIX, SIZES_FILE = "network.", "sizes"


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
    paths = exports_for(card)
    try:
        weights = load_file(folder / WEIGHTS_FILE)
        models = [_filled(onnx.load(path), weights) for path in paths]
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise damaged_weights(folder) from error
    counts = [threads, 1] if isinstance(card, PolicyCard) else [threads] * len(models)
    programs = [CpuEngine(model, count) for model, count in zip(models, counts, strict=True)]
    return assembled(card, programs, partial(SplitEngine, threads=threads))


def exports_for(card: Card) -> list[Path]:
    """Its programs as ONNX files, which are made at first use and kept in the user's cache."""
    architecture = card.model_dump(exclude=PARTICULARS), len(card.objects)
    digest = fingerprint([], version("torch"), architecture, source_digest(DEFINITIONS))
    cache = user_cache_path("skillweave", ensure_exists=True)
    exports = cache / f"onnx-{digest}"
    with (cache / "onnx.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_whole(exports):
            print("Exporting a network for fast inference, once...", file=sys.stderr)
            from skillweave_policy.models.export import export_programs

            with staged(exports) as draft:
                export_programs(card, draft)
                (draft / SIZES_FILE).write_bytes(_sizes(draft))
    return sorted(exports.glob("*.onnx"), key=lambda path: int(path.stem))


def _is_whole(exports: Path) -> bool:
    noted = exports / SIZES_FILE
    return noted.exists() and noted.read_bytes() == _sizes(exports)


def _sizes(exports: Path) -> bytes:
    return b"%r" % [path.stat().st_size for path in sorted(exports.glob("*.onnx"))]


def _filled(model: onnx.ModelProto, weights: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """As constants, the weights can be packed, and folded into one another."""
    while model.graph.input[-1].name.startswith(WEIGHT_PREFIX):
        wanted = model.graph.input.pop()
        array = weights[wanted.name.removeprefix(WEIGHT_PREFIX)].astype(np.float32)
        if array.shape != tuple(each.dim_value for each in wanted.type.tensor_type.shape.dim):
            raise KeyError(wanted.name)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, wanted.name))
    return model
