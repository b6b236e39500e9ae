"""A rollout as video: each camera with its masks, and again with any attention of the policy's."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from skillweave.report.mp4 import write_video
from skillweave_core.arrays import Pixels
from skillweave_core.drawing import outlined, size_for
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_policy.outcomes import Decision

TILE_HEIGHT = 256
HEAT = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)[
    :, ::-1
]


@dataclass(frozen=True)
class Tile:
    camera: str
    shows_attention: bool


def tiles_of(robot: Robot, decisions: Sequence[Decision]) -> list[Tile]:
    """A camera has a second tile only if some plan came with an attention map for it."""
    attended = {camera for decision in decisions for camera in decision.attention}
    tiles = [Tile(camera, shows) for camera in robot.cameras for shows in (False, True)]
    return [tile for tile in tiles if tile.camera in attended or not tile.shows_attention]


def encode_video(
    task: Task, tiles: Sequence[Tile], frames: Iterable[Frame], decisions: Sequence[Decision]
) -> bytes:
    stamps = [decision.stamp for decision in decisions]

    def row(frame: Frame) -> Pixels:
        latest = decisions[max(0, bisect_right(stamps, frame.stamp) - 1)]
        return np.hstack([_drawn(task, tile, frame, latest) for tile in tiles])

    buffer = io.BytesIO()
    write_video(buffer, ((frame.stamp, row(frame)) for frame in frames))
    return buffer.getvalue()


def shrunk(frame: Frame) -> Frame:
    """The frame with no more pixels than the video shows."""
    images = {c: _resized(i, i) if len(i) > TILE_HEIGHT else i for c, i in frame.images.items()}
    return replace(frame, images=images)


def _drawn(task: Task, tile: Tile, frame: Frame, decision: Decision) -> Pixels:
    image = frame.images[tile.camera]
    picture = _resized(image, image)
    if not tile.shows_attention:
        own = task.subtask(decision.subtask).objects
        found = {name: frame.masks[name][tile.camera] for name in own if name in frame.masks}
        return outlined(
            picture, [found.get(name) for name in task.objects], size_for(image, TILE_HEIGHT)
        )
    if tile.camera not in decision.attention:
        return picture
    heat = HEAT.take(_resized(decision.attention[tile.camera], image), axis=0)
    return np.asarray(cv2.addWeighted(picture, 0.55, heat, 0.6, 0), np.uint8)


def _resized(picture: Pixels, image: Pixels) -> Pixels:
    """To the size of this camera image's tile."""
    smoothing = cv2.INTER_AREA if len(picture) > TILE_HEIGHT else cv2.INTER_CUBIC
    size = size_for(image, TILE_HEIGHT)
    return np.asarray(cv2.resize(picture, size, interpolation=smoothing), np.uint8)
