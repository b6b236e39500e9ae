"""A model's programs as ONNX files without weights. A skill carries them, and so needs no torch."""

import fcntl
import hashlib
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import has_extra, install_command
from skillweave_core.files import fingerprint, source_digest, staged
from skillweave_policy.cards import Card, TimeLeftCard
from skillweave_policy.skills import Skill

EXPORTS, CHECKSUM_FILE = "onnx", "checksum"
DEFINITIONS = Path(__file__).parents[1] / "models"
# What a card says of one model in particular.
PARTICULARS = {"format_version", "fingerprint", "weights_digest", "objects"}


def exports_for(folder: Path, card: Card) -> list[Path]:
    """Those in the model's folder, or else ones that are made once and kept in the user's cache."""
    return _programs(_find(folder, card))


def carry_exports(skill: Skill) -> None:
    """Put them beside each of the skill's networks that lacks them."""
    for folder, card in skill.cards.items():
        if not isinstance(card, TimeLeftCard) and (found := _find(folder, card)).parent != folder:
            with staged(folder / EXPORTS) as draft:
                shutil.copytree(found, draft)


def _find(folder: Path, card: Card) -> Path:
    if _fits(folder / EXPORTS, card):
        return folder / EXPORTS
    if not has_extra("train"):
        raise SkillWeaveError(
            f"{folder / EXPORTS} is missing or damaged, and making it needs torch. Copy the task "
            "with `skillweave pack` on a computer that can train, or run: "
            + install_command("train")
        )
    digest = fingerprint([], version("torch"), _architecture(card), source_digest(DEFINITIONS))
    cache = user_cache_path("skillweave", ensure_exists=True)
    with (cache / "onnx.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _fits(exports := cache / f"onnx-{digest}", card):
            print("Exporting a network for fast inference, once...", file=sys.stderr)
            from skillweave_policy.models.export import export_programs

            with staged(exports) as draft:
                export_programs(card, draft)
                (draft / CHECKSUM_FILE).write_bytes(_checksum(draft, card))
    return exports


def _programs(exports: Path) -> list[Path]:
    return sorted(exports.glob("[0-9].onnx"))


def _architecture(card: Card) -> bytes:
    """Without its defaults, so that a key which a later release adds changes nothing."""
    sizes = card.model_dump_json(exclude=PARTICULARS, exclude_defaults=True)
    return f"{sizes} {len(card.objects)}".encode()


def _checksum(exports: Path, card: Card) -> bytes:
    parts = [_architecture(card), *(path.read_bytes() for path in _programs(exports))]
    return hashlib.sha256(b"".join(parts)).hexdigest().encode()


def _fits(exports: Path, card: Card) -> bool:
    noted = exports / CHECKSUM_FILE
    return noted.is_file() and noted.read_bytes() == _checksum(exports, card)
