"""ImageNet weights for the ResNet."""

import sys
from collections.abc import Iterable
from pathlib import Path

import huggingface_hub
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from skillweave_core.errors import SkillWeaveError
from skillweave_policy.preset import Preset

WEIGHTS_FILE = "model.safetensors"
REMEDY = (
    "Connect to the internet once; or copy model.safetensors from "
    "huggingface.co/timm/resnet18.a1_in1k and set `pretrained` to its path in a copy of the "
    "preset; or set `pretrained: null` there to start from random weights."
)


def require_pretrained(preset: Preset, visions: Iterable[str]) -> None:
    """To fail before the long work, if a policy with one of these vision modes needs them."""
    if preset.training.pretrained is not None and not all(map(preset.model.sees_crops, visions)):
        find_pretrained(preset.training.pretrained)


def find_pretrained(source: str) -> Path:
    """`source` is a safetensors file, or a Hugging Face repository that is fetched once."""
    if source.endswith(".safetensors"):
        if not (path := Path(source).expanduser()).is_file():
            raise SkillWeaveError(f"There is no file {path}. Correct `pretrained` in the preset.")
        return path
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(source, WEIGHTS_FILE), str):
        return Path(cached)
    print(f"Downloading the pretrained weights {source} from huggingface.co", file=sys.stderr)
    try:
        return Path(huggingface_hub.hf_hub_download(source, WEIGHTS_FILE))
    except Exception as error:  # it passes on whatever its HTTP library raises
        raise SkillWeaveError(f"Cannot get the pretrained weights {source}. {REMEDY}") from error


def load_pretrained(resnet: nn.Module, path: Path) -> None:
    try:
        weights = load_file(path)
        resnet.load_state_dict({name: weights[name] for name in resnet.state_dict()})
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise SkillWeaveError(f"{path} does not hold ResNet-18 weights. {REMEDY}") from error
