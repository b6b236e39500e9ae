"""Reading random training samples, from the same episodes at a real camera's size."""

import time
from dataclasses import fields
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from skillweave.bench.peer import Peer
from skillweave.bench.rows import Row
from skillweave.bench.workload import first_subtask, run_on, source_of
from skillweave.project import Project
from skillweave_core.bags import open_bag
from skillweave_core.episode import BAG_MESSAGES, deserialise
from skillweave_core.episode_writer import writing_episode
from skillweave_core.messages import IMAGE, decode_image
from skillweave_core.workers import in_parallel
from skillweave_policy.training.dataset import Dataset

EPISODES, CAMERA_SIZE = 100, (640, 480)
ROUNDS, SAMPLES = 5, 200


def random_samples(project: Project, peer: Peer, scratch: Path) -> Row:
    small, large = (first_subtask(project, scratch / name) for name in ("small", "large"))
    run_on(small, "collect", f"--demonstrations={EPISODES}")
    in_parallel(partial(_enlarge, large), small.episodes(), "enlarge")
    began = time.perf_counter()
    data = source_of(large, []).load()
    caching = time.perf_counter() - began
    encoding = run_on(large, "export lerobot", scratch / "videos").seconds
    peer.open_data(scratch / "videos", {"n_obs_steps": 1})

    rounds = [(_time(data), peer.time_samples(SAMPLES)) for _ in range(1 + ROUNDS)]
    ours, theirs = (1000 * np.median(rounds[1:], axis=0)).tolist()
    notes = (
        f"One at a time; medians of {ROUNDS} rounds of {SAMPLES}, from {len(data)} frames. Ours "
        f"are stored at the policy's size, which took {caching:.0f} s, and LeRobot's as video, "
        f"which took {encoding:.0f} s."
    )
    return Row.of_cost("a random training sample", ours, theirs, "ms", notes, target=5)


def _enlarge(project: Project, episode: Path) -> None:
    destination = project.folder.on_shelf(episode, "episodes")
    with open_bag(episode) as bag, writing_episode(destination, bag.notes) as writer:
        for record in bag.records():
            if record.kind != IMAGE:
                writer.write(record)
                continue
            message = deserialise(record)
            pixels = np.asarray(cv2.resize(decode_image(message), CAMERA_SIZE), np.uint8)
            image = BAG_MESSAGES.image(message.header, pixels)
            writer.write_message(record.topic, record.received, image)


def _time(data: Dataset) -> float:
    """Seconds for each sample."""
    began = time.perf_counter()
    for row in np.random.default_rng().integers(len(data), size=(SAMPLES, 1)):
        for column in fields(data):
            getattr(data, column.name)[row]
    return (time.perf_counter() - began) / SAMPLES
