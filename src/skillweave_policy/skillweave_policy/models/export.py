"""Programs as ONNX files, which take their weights as further inputs."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import opset20

from skillweave_policy.cards import Card
from skillweave_policy.models.programs import Denoiser, example_inputs, programs_for


def export_programs(card: Card, destination: Path) -> None:
    """Make a folder of numbered files."""
    destination.mkdir()
    for chatty in ("torch.onnx", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    for index, program in enumerate(programs_for(card)):
        inputs, free = example_inputs(card, program), None
        if isinstance(program, Denoiser):
            free = [{0: torch.export.Dim.DYNAMIC}, None, None, None]
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            export = torch.onnx.export(
                program,
                inputs,
                dynamic_shapes=free,
                custom_translation_table={torch.ops.aten.layer_norm.default: _layer_norm},
                optimize=False,
                verbose=False,
            )
        assert export is not None
        graph = export.model.graph
        for name, tensor in program.state_dict().items():
            if name in graph.initializers and tensor.is_floating_point():
                weight = graph.initializers.pop(name)
                weight.const_value = None
                if weight.uses():
                    graph.inputs.append(weight)
        export.optimize()
        ClearMetadataAndDocStringPass()(export.model)  # it names the files of this computer
        export.save(destination / f"{index}.onnx")


def _layer_norm(
    sequence: Any,
    shape: list[int],
    weight: None = None,
    bias: None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Any:
    """The U-Net's, over all but the batch. ONNX Runtime's instance norm does that much faster."""
    assert weight is None and bias is None and len(shape) == len(sequence.shape) - 1
    op: Any = opset20
    one, zero = op.Constant(value_floats=[1.0]), op.Constant(value_floats=[0.0])
    rows = op.InstanceNormalization(op.Reshape(sequence, [0, 1, -1]), one, zero, epsilon=eps)
    return op.Reshape(rows, [0, *shape])
