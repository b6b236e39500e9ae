"""Where a task's data lives, and writing it so that an interruption leaves no half of anything."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillweave_core.errors import SkillWeaveError

MASK_PREDICTOR = "mask-predictor"  # a folder among the policies; no sub-task can have this name


@dataclass(frozen=True)
class TaskFolder:
    """One task's demonstrations and all that is made from them."""

    root: Path

    @property
    def policies(self) -> Path:
        return self.root / "policies"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def replaced(self) -> Path:
        return self.root / "replaced"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the right to write episodes, masks, caches and policies."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise SkillWeaveError(
                    f"Another command is writing to {self.root}. Wait, or use another --data."
                ) from error
            yield

    def episode(self, subtask: str, index: int) -> Path:
        return self.root / "episodes" / subtask / f"episode_{index:05d}"

    def episodes(self, subtask: str) -> list[Path]:
        return sorted(path for path in (self.root / "episodes" / subtask).glob("[!.]*/"))

    def masks(self, episode: Path) -> Path:
        return self.root / "masks" / episode.parent.name / f"{episode.name}.npz"


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, which then takes the destination's place."""
    staging = destination.with_name(f".{destination.name}.partial")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    draft = staging / destination.name
    try:
        yield draft
        if destination.is_dir():
            destination.rename(staging / ".replaced")
        draft.replace(destination)
    finally:
        shutil.rmtree(staging)


def fingerprint(paths: Iterable[Path], *settings: object) -> str:
    """A digest that changes with the settings, and whenever one of these files or folders does."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in paths:
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            status = file.stat()
            digest.update(f"{file.name} {status.st_size} {status.st_mtime_ns}\n".encode())
    return digest.hexdigest()[:16]
