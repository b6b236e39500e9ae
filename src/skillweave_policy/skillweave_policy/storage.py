"""Saving and loading models: a JSON card and safetensors weights, so loading runs no code."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from skillweave_core.files import staged
from skillweave_policy.cards import CARD_FILE, WEIGHTS_FILE, Card, damaged_weights, weights_digest
from skillweave_policy.devices import uses_cuda


def best_device() -> torch.device:
    return torch.device("cuda" if uses_cuda() else "cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def save_model(folder: Path, card: Card, network: nn.Module) -> None:
    """The folder appears only once it is whole."""
    with staged(folder) as draft:
        write_model(draft, card, network)


def write_model(folder: Path, card: Card, network: nn.Module) -> None:
    """Parameters are stored at half precision; statistics, such as normalisation, at full."""
    halves = {name: parameter.half() for name, parameter in network.named_parameters()}
    tensors = {k: v.detach().cpu().contiguous() for k, v in (network.state_dict() | halves).items()}
    weights = save(tensors)
    card = card.model_copy(update={"weights_digest": weights_digest(weights)})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(weights)
    (folder / CARD_FILE).write_text(card.model_dump_json() + "\n", encoding="utf-8")


def load_weights[Network: nn.Module](folder: Path, network: Network) -> Network:
    """Fill the network, and make it ready for inference."""
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise damaged_weights(folder) from error
    return network.eval().requires_grad_(False)
