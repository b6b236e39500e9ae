"""One recording in progress, written on its own thread, and its rescue after a crash."""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue

from skillweave_core.bags import Record, open_bag
from skillweave_core.episode import BAG_MESSAGES, TYPES, deserialise
from skillweave_core.episode_writer import EpisodeWriter, writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import COMPRESSED, COMPRESSED_IMAGE, IMAGE, decode_image

FLUSH_S = 0.25  # the most that a crash costs
MAX_WAITING_RECORDS = 4000  # about ten seconds
NOTES_FILE = "notes.json"  # until the bag has its metadata
MIN_FREE_BYTES = 300 * 2**20  # enough to finish a take properly
LEAST_COMPRESSED_SIDE = 320  # pixels; policies shrink such pictures, and JPEG's errors with them
FULL_DISK = "The disk is nearly full. Free some space."


def is_nearly_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < MIN_FREE_BYTES


def compressed(record: Record) -> Record:
    """A large raw picture as JPEG, on image_transport's topic for that. Others stay as they are."""
    if record.kind == IMAGE:
        with suppress(SkillWeaveError):  # the stream checks name a bad picture
            image, topic = deserialise(record), record.topic + COMPRESSED
            if max(image.width, image.height) >= LEAST_COMPRESSED_SIDE:
                jpeg = BAG_MESSAGES.camera_image(topic, image.header, decode_image(image))
                data = TYPES.serialize_cdr(jpeg, COMPRESSED_IMAGE)
                return Record(topic, COMPRESSED_IMAGE, record.received, data)
    return record


class Take:
    """`add` never waits for the disk. If writing fails, what is on the disk stays there."""

    def __init__(self, path: Path, notes: dict[str, str], compresses: bool = False) -> None:
        self.path = path
        self._compresses = compresses
        self._writer = EpisodeWriter(path, notes)
        (path / NOTES_FILE).write_text(json.dumps(notes))
        self._waiting: Queue[Record] = Queue(MAX_WAITING_RECORDS)
        self._is_ending = self._has_overflowed = False
        self._error: OSError | None = None
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    @property
    def failure(self) -> str:
        """Why nothing more is being written, or empty."""
        if error := self._error:
            return f"Writing failed: {error.strerror}. Free some disk space."
        if self._has_overflowed:
            return "The disk is too slow. Use an SSD, or JPEG camera topics."
        return ""

    def add(self, record: Record) -> None:
        if not self._has_overflowed:
            try:
                self._waiting.put_nowait(record)
            except Full:
                self._has_overflowed = True

    def finish(self, notes: dict[str, str]) -> bool:
        """Make it a whole bag, safely on the disk, and return whether that worked."""
        self._is_ending = True
        self._thread.join()
        if self._error is None:
            with self._noting_failure():
                self._writer.notes.update(notes)
                self._writer.close()
                (self.path / NOTES_FILE).unlink()
                for path in (*self.path.iterdir(), self.path):
                    descriptor = os.open(path, os.O_RDONLY)
                    os.fsync(descriptor)
                    os.close(descriptor)
        return self._error is None

    def _write(self) -> None:
        flushed = time.monotonic()
        with self._noting_failure():
            while not (self._is_ending and self._waiting.empty()):
                with suppress(Empty):
                    record = self._waiting.get(timeout=0.02)
                    self._writer.write(compressed(record) if self._compresses else record)
                if time.monotonic() > flushed + FLUSH_S:
                    self._writer.flush()
                    flushed = time.monotonic()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = error
            with suppress(OSError):
                self._writer.abandon()


def rescue(unfinished: Path) -> bool:
    """Turn what a crash left into a whole bag, in place. Return whether it held anything."""
    if (unfinished / "metadata.yaml").exists():
        return True
    whole = unfinished.parent / ".rescued" / unfinished.name
    shutil.rmtree(whole, ignore_errors=True)
    notes, count = {}, 0
    with suppress(FileNotFoundError, ValueError):
        notes = json.loads((unfinished / NOTES_FILE).read_bytes())
    with writing_episode(whole, notes | {"interrupted": "yes"}) as writer:
        with suppress(SkillWeaveError), open_bag(unfinished) as bag:
            for record in bag.records():
                writer.write(record)
                count += 1
        writer.flush()
    if count:
        # Over the old file first, whose name may differ, so that no message is ever there twice.
        (damaged,), (storage,) = unfinished.glob("*.mcap"), whole.glob("*.mcap")
        storage.replace(damaged).replace(unfinished / storage.name)
        (whole / "metadata.yaml").replace(unfinished / "metadata.yaml")
    shutil.rmtree(whole.parent)
    (unfinished / NOTES_FILE).unlink(missing_ok=True)
    return count > 0
