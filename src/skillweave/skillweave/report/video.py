"""A rollout as video: each camera with its mask, and again with the policy's attention."""

import io
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.frames import Frame, resized
from skillweave_core.task import Task
from skillweave_policy.sequencer import Decision

TILE = 256
MASK_COLOUR = (60, 255, 140)
MILLISECOND = Fraction(1, 1000)


def encode_video(task: Task, frames: Sequence[Frame], decisions: Sequence[Decision]) -> bytes:
    """H.264 in MP4. Pictures keep their stamps, so a dropped frame shows as a pause."""
    buffer = io.BytesIO()
    stamps = [decision.stamp for decision in decisions]
    with av.open(buffer, "w", format="mp4") as container:
        stream = container.add_stream("libx264", options={"crf": "24", "preset": "veryfast"})
        stream.width, stream.height = 2 * TILE * len(frames[0].images), TILE
        stream.codec_context.time_base = MILLISECOND
        for frame in frames:
            decision = decisions[max(0, bisect_right(stamps, frame.stamp) - 1)]
            picture = av.VideoFrame.from_ndarray(overlaid(task, frame, decision), format="rgb24")
            picture.pts, picture.time_base = (
                round(1000 * (frame.stamp - frames[0].stamp)),
                MILLISECOND,
            )
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return buffer.getvalue()


def shrunk(frame: Frame) -> Frame:
    """The frame with no more pixels than the video shows."""
    images = {c: resized(i, TILE) if len(i) > TILE else i for c, i in frame.images.items()}
    return replace(frame, images=images)


def overlaid(task: Task, frame: Frame, decision: Decision) -> Pixels:
    """One row of tiles. The attention is that of the latest plan."""
    masks = frame.masks.get(task.subtask(decision.subtask).object, {})
    tiles = []
    for camera, image in frame.images.items():
        outlined = _enlarged(image)
        heat = cv2.applyColorMap(_enlarged(decision.attention[camera]), cv2.COLORMAP_INFERNO)
        attended = cv2.addWeighted(outlined, 0.55, cv2.cvtColor(heat, cv2.COLOR_BGR2RGB), 0.6, 0)
        if camera in masks:
            inside = (_enlarged(masks[camera]) > 127).astype(np.uint8)
            outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(outlined, outlines, -1, MASK_COLOUR, 2, cv2.LINE_AA)
        tiles += [outlined, attended]
    return np.hstack(tiles).astype(np.uint8, copy=False)


def _enlarged(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (TILE, TILE), interpolation=cv2.INTER_CUBIC), np.uint8)
