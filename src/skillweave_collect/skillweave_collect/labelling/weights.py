"""Loading a SAM model, from a folder or from Hugging Face."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
from transformers.utils import logging

from skillweave_core.errors import SkillWeaveError

FILES = ["*.json", "*.txt", "*.safetensors"]  # and no pickle


@contextmanager
def model_folder(source: str, remedy: str) -> Iterator[str]:
    """Yield the folder to load from. A repository is fetched once."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield str(_fetched(source))
    except Exception as error:  # the hub passes on whatever its HTTP library raises
        cause = str(error).partition("\n")[0][:200]
        raise SkillWeaveError(f"Cannot load the model {source} ({cause}). {remedy}") from error


def whole_model(kind: Any, folder: str, **options: Any) -> Any:
    """transformers would give whatever the files lack random weights."""
    model, report = kind.from_pretrained(folder, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model


def _fetched(source: str) -> Path:
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    if isinstance(
        cached := huggingface_hub.try_to_load_from_cache(source, "model.safetensors"), str
    ):
        return Path(cached).parent
    print(f"Downloading {source} from huggingface.co", file=sys.stderr)
    return Path(huggingface_hub.snapshot_download(source, allow_patterns=FILES))
