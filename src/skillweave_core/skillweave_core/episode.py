"""Episodes on disk: one rosbag2 directory each, in MCAP with metadata version 8."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import (
    CompressionFormat,
    CompressionMode,
    Reader,
    ReaderError,
    StoragePlugin,
    Writer,
)
from rosbags.typesys import Stores, get_typestore

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import Message, MessageBuilder
from skillweave_core.robot import Robot
from skillweave_core.task import Modality

TYPES = get_typestore(Stores.ROS2_JAZZY)
BAG_MESSAGES = MessageBuilder(TYPES.types.__getitem__, pack_array=lambda array: array)

Write = Callable[[str, float, Message], None]


@contextmanager
def writing_episode(path: Path, modality: Modality) -> Iterator[Write]:
    """Yield `write(topic, stamp, message)`. The bag appears at `path` only once it is whole."""
    if path.exists():
        raise SkillWeaveError(f"{path} exists, and episodes are never rewritten. Move it first.")
    with staged(path) as draft:
        bag = Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP)
        bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        bag.set_custom_data("modality", modality)
        connections: dict[str, Connection] = {}

        def write(topic: str, stamp: float, message: Message) -> None:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=TYPES)
            bag.write(connections[topic], round(stamp * 1e9), TYPES.serialize_cdr(message, kind))

        with bag:
            yield write


def episode_identity(path: Path) -> str:
    """Differs between recordings, and survives copying and renaming."""
    return hashlib.sha256(_metadata(path)).hexdigest()[:16]


def recorded_modality(path: Path) -> str | None:
    """None for a bag that does not say."""
    found = re.search(rb"\bmodality: (\w+)", _metadata(path))
    return found[1].decode() if found else None


def _metadata(path: Path) -> bytes:
    try:
        return (path / "metadata.yaml").read_bytes()
    except OSError as error:
        raise SkillWeaveError(
            f"{path} has no metadata.yaml. Restore it, or move it away."
        ) from error


def read_messages(path: Path, topics: Collection[str]) -> Iterator[tuple[str, Message]]:
    """The topic and message of everything on these topics, in the order received."""
    try:
        with Reader(path) as bag:
            if missing := set(topics) - set(bag.topics):
                raise SkillWeaveError(
                    f"{path} lacks the topics {sorted(missing)}; it has {sorted(bag.topics)}. "
                    "Name the recorded topics in the robot file, or move this episode away."
                )
            wanted = [connection for connection in bag.connections if connection.topic in topics]
            for connection, _, data in bag.messages(wanted):
                yield connection.topic, TYPES.deserialize_cdr(data, connection.msgtype)
    except (ReaderError, OSError) as error:
        raise SkillWeaveError(
            f"{path} is not a whole rosbag2 recording: {error} Restore it, or move it away."
        ) from error


def read_frames(path: Path, robot: Robot) -> Iterator[Frame]:
    assembler = FrameAssembler(robot)
    for topic, message in read_messages(path, assembler.topic_types):
        yield from assembler.add(topic, message)
