"""Writing a LeRobot data set: our export, and LeRobot's own writer."""

from pathlib import Path

import numpy as np

from skillweave.bench.peer import Peer
from skillweave.bench.rows import Row
from skillweave.bench.takes import EPISODE_S, lab_task, repeat_episode
from skillweave.bench.workload import run_on
from skillweave_collect.lerobot.export import VIDEO_OPTIONS
from skillweave_collect.lerobot.format import ACTION, CAMERA_PREFIX, STATE
from skillweave_core.episode import read_ticks

EPISODES = 6
ENCODERS: dict[str, dict[str, object]] = {
    "its default encoder": {},
    "our encoder": {
        "vcodec": "h264",
        "crf": int(VIDEO_OPTIONS["crf"]),
        "preset": VIDEO_OPTIONS["preset"],
    },
}


def writing_time(peer: Peer, scratch: Path) -> Row:
    project = lab_task(folder := scratch / "export", EPISODE_S)
    frames = list(read_ticks(project.episodes()[0], project.robot))
    columns = {CAMERA_PREFIX + c: [f.images[c] for f in frames] for c in project.robot.cameras}
    columns[STATE] = [frame.joints.astype(np.float32) for frame in frames]
    columns[ACTION] = [frame.commands.astype(np.float32) for frame in frames]
    arrays = {key: folder / f"{key}.npy" for key in columns}
    for key, rows in columns.items():
        np.save(arrays[key], rows)
    repeat_episode(project, EPISODES)

    ours = run_on(project, "export lerobot", folder / "ours").seconds
    theirs = {
        name: peer.time_writing(folder / name, arrays, EPISODES, encoder)
        for name, encoder in ENCODERS.items()
    }
    notes = (
        f"{EPISODES} episodes of {EPISODE_S} s from two 640 x 480 cameras. Ours reads and checks "
        "the bags too, and LeRobot is given arrays. It takes "
        f"{' and '.join(f'{seconds:.0f} s with {name}' for name, seconds in theirs.items())}."
    )
    return Row.of_cost("export lerobot", ours, min(theirs.values()), "s", notes, target=2)
