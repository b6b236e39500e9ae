"""Where a task's data lives, and telling when it has changed."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from skillweave_core.bags import is_bag
from skillweave_core.errors import SkillWeaveError
from skillweave_core.staging import staged as staged

MASK_PREDICTOR = "mask-predictor"  # a folder among the policies; no sub-task can have this name

# Where a take lies: in use, kept out of training, or still being written.
Shelf = Literal["episodes", "excluded", "recording"]


@dataclass(frozen=True)
class TaskFolder:
    """One task's demonstrations and all that is made from them."""

    root: Path
    variant: str = ""  # names a set of policies that `compare` makes, with masks of its own

    @property
    def policies(self) -> Path:
        return self.comparison / self.variant if self.variant else self.root / "policies"

    @property
    def comparison(self) -> Path:
        return self.root / "comparison"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def trainings(self) -> Path:
        return self.root / "trainings"

    @property
    def trials(self) -> Path:
        return self.root / "trials"

    @property
    def evaluations(self) -> Path:
        return self.root / "evaluations"

    @property
    def replaced(self) -> Path:
        return self.root / "replaced"

    @property
    def task_file(self) -> Path:
        """That of an imported data set. Other tasks' files may lie anywhere."""
        return self.root / "task.yaml"

    @property
    def preset_file(self) -> Path:
        """One that suits these demonstrations, if there is any."""
        return self.root / "preset.yaml"

    @property
    def prompts(self) -> Path:
        return self.root / "prompts.yaml"

    @property
    def all_masks(self) -> Path:
        return (self.comparison if self.variant else self.root) / "masks"

    @property
    def contact_sheet(self) -> Path:
        return self.all_masks / "contact_sheet.html"

    @property
    def hand_calibration(self) -> Path:
        return self.root / "hand_calibration.json"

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

    def next_episode(self, subtask: str) -> Path:
        return self.episode(subtask, max(self.used_indices(subtask), default=-1) + 1)

    def episodes(self, subtask: str, shelf: Shelf = "episodes") -> list[Path]:
        """Bags' folders, and bare storage files."""
        paths = (self.root / shelf / subtask).glob("[!.]*")
        return sorted(path for path in paths if path.is_dir() or is_bag(path))

    def find(self, name: str) -> Path:
        """An episode by its `episode_name`, whether in use or excluded."""
        subtask = name.partition("/")[0]
        if subtask.isidentifier():
            for path in (*self.episodes(subtask), *self.episodes(subtask, "excluded")):
                if episode_name(path) == name:
                    return path
        raise SkillWeaveError(f"{self.root} has no episode {name!r}. Check its name.")

    def used_indices(self, subtask: str) -> set[int]:
        """No two takes share an index, so that any can come back, and no click finds another."""
        paths = [path for shelf in get_args(Shelf) for path in self.episodes(subtask, shelf)]
        clicks = self.prompts.read_text("utf-8", "ignore") if self.prompts.exists() else ""
        names = " ".join([*map(episode_name, paths), clicks])
        return {int(index) for index in re.findall(rf"\b{subtask}/episode_(\d+)\b", names)}

    def on_shelf(self, episode: Path, shelf: Shelf) -> Path:
        return self.root / shelf / episode.parent.name / episode.name

    def exclude(self, episode: Path, reason: str) -> Path:
        """Keep an episode out of training, and return where it now is."""
        kept = self._move(episode, "excluded")
        with suppress(OSError):  # a full disk costs only the note
            self._reason_file(kept).write_text(reason, "utf-8", "replace")
        return kept

    def include(self, episode: Path) -> Path:
        included = self._move(episode, "episodes")
        self._reason_file(episode).unlink(missing_ok=True)
        return included

    def reason_excluded(self, episode: Path) -> str:
        note = self._reason_file(episode)
        return note.read_text("utf-8", "replace") if note.exists() else "Excluded."

    def masks(self, episode: Path) -> Path:
        return self.all_masks / episode.parent.name / f"{episode.name}.npz"

    def _reason_file(self, episode: Path) -> Path:
        return self.on_shelf(episode, "excluded").with_name(f"{episode.name}.txt")

    def _move(self, episode: Path, shelf: Shelf) -> Path:
        destination = self.on_shelf(episode, shelf)
        if destination.exists():
            raise SkillWeaveError(f"{destination} exists already. Rename one of the two.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        return episode.rename(destination)


def episode_name(episode: Path) -> str:
    """Such as reach/episode_00000."""
    return f"{episode.parent.name}/{episode.name}"


def fingerprint(paths: Iterable[Path], *settings: object) -> str:
    """A digest that changes with the settings, and whenever these files or folders are touched."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in paths:
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            status = file.stat()
            digest.update(os.fsencode(f"{file.name} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]


def content_digest(files: Sequence[Path], memos: Path) -> str:
    """One that survives copying. A file is read again only once it has been touched."""

    def digest_of(path: Path) -> bytes:
        memo = memos / fingerprint([path], os.path.relpath(path, memos))
        with suppress(OSError):
            if len(kept := memo.read_bytes()) == hashlib.sha256().digest_size:
                return kept
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        memo.write_bytes(digest)  # one that is cut short is made again
        return digest

    memos.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        return hashlib.sha256(b"".join(threads.map(digest_of, files))).hexdigest()[:16]


def source_digest(*packages: Path) -> str:
    """One that changes with the code in these folders, but not with where it is installed."""
    sources = [file.read_bytes() for folder in packages for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
