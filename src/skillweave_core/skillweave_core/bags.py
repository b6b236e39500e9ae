"""Reading any rosbag2 recording, from its storage files alone.

A recorder that was killed leaves no metadata and no index, so neither is needed here.
"""

import os
import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import yaml
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import MessageIndex

from skillweave_core.errors import SkillWeaveError

STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3)(\.zstd)?", re.IGNORECASE)
MCAP_MAGIC = b"\x89MCAP0\r\n"
MCAP_RECORD_HEADER_BYTES = 9
ROS1_SUFFIXES = (".bag", ".bag.active")
MAX_RECORD_BYTES, MAX_METADATA_BYTES = 2**30, 2**23
# What the libraries raise on bytes that are not what they should be.
DAMAGE = (
    *(McapError, sqlite3.Error, zstandard.ZstdError, struct.error),
    *(ValueError, LookupError, OverflowError, MemoryError, RuntimeError, OSError),
)


class Record(NamedTuple):
    """One serialised message, and when the recorder received it, in seconds."""

    topic: str
    kind: str
    received: float
    data: bytes | memoryview


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            file.seek(max(len(MCAP_MAGIC), path.stat().st_size - len(MCAP_MAGIC)))
            self.is_cut_off = file.read() != MCAP_MAGIC
            file.seek(0)
            self._summary = None if self.is_cut_off else SeekingReader(file).get_summary()

    def topics(self) -> dict[str, str]:
        if self._summary is None or not (self._summary.channels and self._summary.schemas):
            return {record.topic: record.kind for record in self.records(None)}
        kinds = {number: schema.name for number, schema in self._summary.schemas.items()}
        return {c.topic: kinds.get(c.schema_id, "") for c in self._summary.channels.values()}

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        is_indexed = bool(self._summary and self._summary.chunk_indexes)
        # After a power cut, the last bytes may be anything.
        early_end = DAMAGE if self.is_cut_off else ()
        with self._path.open("rb") as file, suppress(*early_end):
            reader = (SeekingReader if is_indexed else NonSeekingReader)(
                file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
            )
            for schema, channel, message in reader.iter_messages(topics, log_time_order=is_indexed):
                kind = schema.name if schema else ""
                yield Record(channel.topic, kind, message.log_time * 1e-9, message.data)

    def arrivals(self) -> Iterator[tuple[str, int]]:
        """Each message's topic and nanoseconds, in the order written, if there is an index."""
        if self._summary is None:
            return
        chunks = sorted(self._summary.chunk_indexes, key=lambda chunk: chunk.chunk_start_offset)
        with self._path.open("rb") as file:
            for chunk in chunks:
                for channel, offset in chunk.message_index_offsets.items():
                    file.seek(offset + MCAP_RECORD_HEADER_BYTES)
                    entries = MessageIndex.read(ReadDataStream(file)).records
                    for time, _ in sorted(entries, key=lambda entry: entry[1]):
                        yield self._summary.channels[channel].topic, time


class SqliteFile:
    def __init__(self, path: Path, scratch: Callable[[], Path]) -> None:
        with path.open("rb") as file:
            header, size = file.read(32), path.stat().st_size
        page_bytes, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:])
        page_bytes = page_bytes if page_bytes > 1 else 2**16
        self.is_cut_off = size < max(1, pages) * page_bytes
        if header.startswith(b"SQLite") and size % page_bytes:
            # SQLite would fill the rest of the last page with zeros, and give those as data.
            path = shutil.copyfile(path, scratch() / path.name)
            os.truncate(path, size - size % page_bytes)
        # Immutable, it opens in a read-only folder, but would miss what is still in the log.
        has_log = path.with_name(f"{path.name}-wal").exists()
        self._address = f"{path.resolve().as_uri()}?mode=ro&immutable={int(not has_log)}"
        self.is_cut_off = self.is_cut_off or self._was_never_closed()

    def topics(self) -> dict[str, str]:
        return dict(self._channels().values())

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        channels = {k: v for k, v in self._channels().items() if topics is None or v[0] in topics}
        # The index on time may lie in the part that is missing.
        order, early_end = ("id", [sqlite3.DatabaseError]) if self.is_cut_off else ("timestamp", [])
        query = "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({}) ORDER BY {}"
        with self._connected() as database, suppress(*early_end):
            rows = database.execute(query.format(",".join("?" * len(channels)), order), [*channels])
            for channel, nanoseconds, data in rows:
                yield Record(*channels[channel], nanoseconds * 1e-9, data)

    def arrivals(self) -> Iterator[tuple[str, int]]:
        """Each message's topic and nanoseconds, in the order written."""
        channels, query = self._channels(), "SELECT topic_id, timestamp FROM messages ORDER BY id"
        early_end = [sqlite3.DatabaseError] if self.is_cut_off else []
        with self._connected() as database, suppress(*early_end):
            for channel, time in database.execute(query):
                if channel in channels and isinstance(time, int):
                    yield channels[channel][0], time

    def _was_never_closed(self) -> bool:
        """The rosbag2 of Jazzy notes a count of zero on opening, and the true one on closing."""
        query = "SELECT metadata FROM metadata ORDER BY id DESC LIMIT 1"
        with self._connected() as database, suppress(sqlite3.OperationalError):
            return any("\nmessage_count: 0\n" in str(text) for (text,) in database.execute(query))
        return False

    def _channels(self) -> dict[int, tuple[str, str]]:
        with self._connected() as database:
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                return {}
            rows = database.execute("SELECT id, name, type FROM topics")
            return {number: (name, kind) for number, name, kind in rows}

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._address, uri=True)) as database:
            database.execute("PRAGMA writable_schema=ON")  # or a short file is refused whole
            yield database


class Bag:
    """`topics` gives each topic's type. Use `open_bag`."""

    def __init__(self, path: Path, files: list[McapFile | SqliteFile]) -> None:
        self.path = path
        self._files = files
        self.topics = {topic: kind for file in files for topic, kind in file.topics().items()}
        self.notes = bag_notes(path)
        self.is_cut_off = files[-1].is_cut_off or "interrupted" in self.notes
        if not self.topics and self.is_cut_off:
            raise SkillWeaveError(
                f"{path} is cut off before its first message, or is no bag. Move it away."
            )

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """In the order received."""
        with _naming_damage(self.path):
            for file in self._files:
                for record in file.records(topics):
                    # No CDR message begins like a zstd frame.
                    if record.data[:4] == zstandard.FRAME_HEADER:
                        with zstandard.ZstdDecompressor().stream_reader(record.data) as unpacked:
                            record = record._replace(data=unpacked.readall())
                    yield record

    def clock_step_back(self, topics: Collection[str]) -> float:
        """By how many seconds the recorder's clock was set back, which sorting by time hides."""
        latest, step = dict.fromkeys(topics, 0), 0
        with _naming_damage(self.path):
            for topic, time in chain.from_iterable(file.arrivals() for file in self._files):
                if topic in latest:
                    latest[topic], step = time, max(step, latest[topic] - time)
        return step * 1e-9


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is a bag's folder, or one storage file."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory()))

        files: list[McapFile | SqliteFile] = []
        with _naming_damage(path):
            for file in storage_files(path):
                if file.suffix.lower() == ".zstd":
                    file = _unpacked(file, scratch())
                files.append(
                    McapFile(file) if file.suffix.lower() == ".mcap" else SqliteFile(file, scratch)
                )
            bag = Bag(path, files)
        yield bag


def is_bag(path: Path) -> bool:
    """A ROS 1 bag counts, so that it is refused by name and not passed over."""
    is_ros1 = path.name.lower().endswith(ROS1_SUFFIXES) and path.is_file()
    return is_ros1 or bool(_present_files(path)) or (path / "metadata.yaml").exists()


def storage_files(path: Path) -> list[Path]:
    """In the order recorded."""
    names = _metadata(path).get("relative_file_paths")
    listed = [Path(str(name)).name for name in names] if isinstance(names, list) else []
    files = _present_files(path, listed)
    present = {file.name.removesuffix(".zstd") for file in files}
    if missing := [name for name in listed if name.removesuffix(".zstd") not in present]:
        raise SkillWeaveError(f"{path} lacks its file {missing[0]}. Restore it.")
    if not files and path.is_file() and is_bag(path):
        raise SkillWeaveError(
            f"{path} is a ROS 1 bag. Convert it with `rosbags-convert --src FILE --dst FOLDER`, "
            "and move the original away."
        )
    if not files and path.is_dir() and any(map(is_bag, path.iterdir())):
        raise SkillWeaveError(f"{path} is a folder of bags, not a bag. Move them up beside it.")
    if not files:
        problem = "is not a ROS 2 bag" if path.exists() else "does not exist"
        raise SkillWeaveError(f"{path} {problem}. Give an .mcap or .db3 file, or its folder.")
    return files


def bag_notes(path: Path) -> dict[str, str]:
    """The bag's custom data."""
    notes = _metadata(path).get("custom_data")
    return {str(key): str(value) for key, value in notes.items()} if isinstance(notes, dict) else {}


def _present_files(path: Path, listed: Collection[str] = ()) -> list[Path]:
    paths = set(path.iterdir()) if path.is_dir() else {path}
    files = {file for file in paths if STORAGE_NAME.fullmatch(file.name) and file.is_file()}
    # `ros2 bag play` leaves an unpacked copy behind. And a packed one that is not yet listed may be
    # unfinished.
    files -= {f.with_suffix("") for f in files if f.suffix == ".zstd" and f.name in listed}
    files -= {file.with_name(f"{file.name}.zstd") for file in files}
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def _metadata(path: Path) -> dict[str, Any]:
    """With every value as text. Empty if it is missing or damaged."""
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        if (path / "metadata.yaml").stat().st_size <= MAX_METADATA_BYTES:
            content = yaml.load((path / "metadata.yaml").read_bytes(), yaml.CBaseLoader)
            return dict(content["rosbag2_bagfile_information"])
    return {}


def _unpacked(file: Path, folder: Path) -> Path:
    with file.open("rb") as packed, (folder / file.stem).open("wb") as plain:
        zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return folder / file.stem


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise SkillWeaveError(
            f"{path} cannot be read ({error or type(error).__name__}). Restore it, or move it away."
        ) from error
