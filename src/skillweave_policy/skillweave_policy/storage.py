"""Saving and loading models: a JSON card and safetensors weights, so loading runs no code."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_policy.cards import CARD_FILE, WEIGHTS_FILE, Card


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def save_model(folder: Path, card: Card, network: nn.Module) -> None:
    """Parameters are stored at half precision; statistics, such as normalisation, at full."""
    halves = {name: parameter.half() for name, parameter in network.named_parameters()}
    tensors = {k: v.detach().cpu().contiguous() for k, v in (network.state_dict() | halves).items()}
    with staged(folder) as draft:
        draft.mkdir()
        (draft / CARD_FILE).write_text(card.model_dump_json() + "\n", encoding="utf-8")
        (draft / WEIGHTS_FILE).write_bytes(save(tensors))


def load_weights(folder: Path, network: nn.Module) -> None:
    """Fill the network, and make it ready for inference on the best device."""
    path = folder / WEIGHTS_FILE
    try:
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise SkillWeaveError(
            f"{path} is missing, damaged or from another model. Restore it, or run "
            "`skillweave train`."
        ) from error
    network.eval().requires_grad_(False).to(best_device())
