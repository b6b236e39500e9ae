"""Telling which recording, and which of its cameras, some derived file was made from."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from skillweave_core.bags import open_bag, storage_files
from skillweave_core.episode import Episode
from skillweave_core.messages import COMPRESSED
from skillweave_core.robot import Robot
from skillweave_core.topic_map import find_topic_map

SAMPLED_BYTES = 2**16


def episode_identity(path: Path, prefixes: Iterable[str] = ()) -> str:
    """Differs between recordings, and survives copying and renaming."""
    digest = hashlib.sha256("".join(prefixes).encode())
    for storage in storage_files(path):
        size = storage.stat().st_size
        with storage.open("rb") as file:
            for offset in (0, size // 2, max(0, size - SAMPLED_BYTES)):
                file.seek(offset)
                digest.update(b"%d " % size + file.read(SAMPLED_BYTES))
    return digest.hexdigest()[:16]


def camera_topics(path: Path, robot: Robot) -> dict[str, str]:
    """The topic from which each of the robot's cameras was recorded into this bag."""
    if find_topic_map(path) is None:
        return dict(robot.cameras)
    with open_bag(path) as bag:
        sources = Episode(bag, robot).sources
    topics = {camera: sources[own][0] for camera, own in robot.cameras.items()}
    if "modality" in bag.notes:  # our recorder may have compressed them
        topics |= {c: own for c, own in robot.cameras.items() if topics[c] == own + COMPRESSED}
    return topics
