"""Saving and loading models: a JSON card and safetensors weights, so loading runs no code."""

from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from skillweave_core.files import staged
from skillweave_policy.cards import CARD_FILE, WEIGHTS_FILE, Card, damaged_weights

Network = TypeVar("Network", bound=nn.Module)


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
        save_card(draft, card)
        (draft / WEIGHTS_FILE).write_bytes(save(tensors))


def save_card(folder: Path, card: Card) -> None:
    with staged(folder / CARD_FILE) as draft:
        draft.write_text(card.model_dump_json() + "\n", encoding="utf-8")


def load_weights(folder: Path, network: Network) -> Network:
    """Fill the network, and make it ready for inference."""
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise damaged_weights(folder) from error
    return network.eval().requires_grad_(False)
