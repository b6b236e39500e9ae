"""Writing so that an interruption, a full disk or a second writer leaves no half of anything."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from skillweave_core.errors import SkillWeaveError


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, which then takes the destination's place.

    Two writers to one destination take turns.
    """
    staging = destination.with_name(f".{destination.name}.partial")
    draft, replaced = staging / destination.name, staging / ".replaced"

    def put_back() -> None:
        if replaced.exists() and not destination.exists():  # it ended between the two renames
            replaced.rename(destination)

    with _staging(staging, destination, fcntl.LOCK_EX, put_back):
        yield draft
        _flush(draft)
        if destination.is_dir():
            destination.rename(replaced)
        draft.replace(destination)


@contextmanager
def filling(folder: Path, last: str) -> Iterator[Path]:
    """Yield a folder whose content then moves into this new or empty one, with `last` at the end.

    The folder itself stays, so it may be a link or a mount point. Nothing in it is overwritten.
    """
    folder = folder.resolve()
    is_new, staging = not folder.exists(), folder / ".partial"

    def require_none_of(names: Iterable[str]) -> None:
        if taken := [name for name in names if os.path.lexists(folder / name)]:
            raise SkillWeaveError(f"{folder} already holds {taken[0]}. Name a new folder.")

    if folder.is_file():
        raise SkillWeaveError(f"{folder} is a file. Name a new folder.")
    try:
        with _staging(staging, folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            require_none_of({path.name for path in folder.iterdir()} - {staging.name, "lost+found"})
            (draft := staging / "draft").mkdir()
            yield draft
            _flush(draft)
            names = sorted((path.name for path in draft.iterdir()), key=last.__eq__)
            require_none_of(names)
            for name in names:
                (draft / name).rename(folder / name)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is still empty


@contextmanager
def _staging(
    folder: Path, destination: Path, mode: int, rescue: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Hold an empty folder alone. `rescue` may save something each time before it is emptied."""
    lock_file = folder / ".held"

    def empty() -> None:
        rescue()
        for path in set(folder.iterdir()) - {lock_file}:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    try:
        with _held(lock_file, mode):
            try:
                empty()
                yield
            finally:
                with suppress(OSError):
                    empty()
                    lock_file.unlink()
                    folder.rmdir()
    except BlockingIOError as error:
        raise SkillWeaveError(f"Another command is writing to {destination}. Wait.") from error
    except OSError as error:
        if error.errno and error.filename is None:  # a full disk does not say which
            error.filename = str(destination)
        raise


@contextmanager
def _held(lock_file: Path, mode: int) -> Iterator[None]:
    """Its holder may delete the file and its folder, so a lock counts only if it is still there."""
    while True:
        with ExitStack() as stack:
            lock_file.parent.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                lock_file.parent.mkdir()
            try:
                lock = stack.enter_context(lock_file.open("w"))
                fcntl.flock(lock, mode)
                is_there = os.path.samestat(os.fstat(lock.fileno()), lock_file.stat())
            except FileNotFoundError:
                if lock_file.parent.is_symlink():
                    raise
                is_there = False
            if is_there:
                yield
                return


def _flush(draft: Path) -> None:
    for path in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with path.open("rb") as file:
            os.fsync(file)
