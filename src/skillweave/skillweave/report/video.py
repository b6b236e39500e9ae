"""A rollout as video: each camera with its mask, and again with the policy's attention."""

import io
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from skillweave.report.mp4 import write_video
from skillweave_core.arrays import Pixels
from skillweave_core.drawing import outlined
from skillweave_core.frames import Frame, resized
from skillweave_core.task import Task
from skillweave_policy.outcomes import Decision

TILE = 256


def encode_video(task: Task, frames: Sequence[Frame], decisions: Sequence[Decision]) -> bytes:
    buffer = io.BytesIO()
    stamps = [decision.stamp for decision in decisions]
    latest = [decisions[max(0, bisect_right(stamps, frame.stamp) - 1)] for frame in frames]
    write_video(
        buffer, ((f.stamp, overlaid(task, f, d)) for f, d in zip(frames, latest, strict=True))
    )
    return buffer.getvalue()


def shrunk(frame: Frame) -> Frame:
    """The frame with no more pixels than the video shows."""
    images = {c: resized(i, TILE) if len(i) > TILE else i for c, i in frame.images.items()}
    return replace(frame, images=images)


def overlaid(task: Task, frame: Frame, decision: Decision) -> Pixels:
    """One row of tiles. The attention is that of the latest plan."""
    masks = frame.masks.get(task.subtask(decision.subtask).objects[0], {})
    tiles = []
    for camera, image in frame.images.items():
        picture = _enlarged(image)
        heat = cv2.applyColorMap(_enlarged(decision.attention[camera]), cv2.COLORMAP_INFERNO)
        attended = cv2.addWeighted(picture, 0.55, cv2.cvtColor(heat, cv2.COLOR_BGR2RGB), 0.6, 0)
        tiles += [outlined(picture, [masks[camera]] if masks else [], (TILE, TILE)), attended]
    return np.hstack(tiles).astype(np.uint8, copy=False)


def _enlarged(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (TILE, TILE), interpolation=cv2.INTER_CUBIC), np.uint8)
