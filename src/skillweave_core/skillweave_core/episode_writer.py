"""Writing an episode: one rosbag2 directory, in MCAP with metadata version 8."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

import zstandard
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from skillweave_core.bags import Record
from skillweave_core.episode import TYPES
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.staging import staged

ZSTD_LEVEL = 1  # a camera's noise compresses no better at higher levels, only slower


class EpisodeWriter:
    """`notes` become the bag's custom data when it is closed."""

    def __init__(self, path: Path, notes: dict[str, str]) -> None:
        self._bag = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._bag.open()
        self._storage = cast(McapWriter, self._bag.storage)
        # `ros2 bag reindex` finds only files that are numbered, as rosbag2's own are.
        self._storage.path = self._storage.path.rename(path / f"{path.name}_0.mcap")
        self._storage.compressor = zstandard.ZstdCompressor(
            ZSTD_LEVEL, write_checksum=True
        ).compress
        self._connections: dict[str, Connection] = {}
        self.notes = self._bag.custom_data = dict(notes)

    def write(self, record: Record) -> None:
        if record.topic not in self._connections:
            connection = self._bag.add_connection(record.topic, record.kind, typestore=TYPES)
            self._connections[record.topic] = connection
        self._bag.write(self._connections[record.topic], round(record.received * 1e9), record.data)

    def write_message(self, topic: str, received: float, message: Message) -> None:
        kind = message.__msgtype__
        self.write(Record(topic, kind, received, TYPES.serialize_cdr(message, kind)))

    def flush(self) -> None:
        """Put all that was written on the disk."""
        if self._storage.chunk.msgs:
            self._storage.close_chunk()
        self._storage.bio.flush()
        os.fdatasync(self._storage.bio)

    def close(self) -> None:
        self._bag.close()

    def abandon(self) -> None:
        self._bag.abort()


@contextmanager
def writing_episode(path: Path, notes: dict[str, str]) -> Iterator[EpisodeWriter]:
    """The bag appears at `path` only once it is whole."""
    if path.exists():
        raise SkillWeaveError(f"{path} exists, and episodes are never rewritten. Move it first.")
    with staged(path) as draft:
        writer = EpisodeWriter(draft, notes)
        try:
            yield writer
            writer.close()
        except BaseException:
            with suppress(OSError):  # on a full disk, closing the file fails too
                writer.abandon()
            raise
