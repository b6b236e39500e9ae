"""Running a slow segmenter on some images only, and carrying its masks to the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.bags import open_bag
from skillweave_core.drawing import size_for
from skillweave_core.episode import Episode
from skillweave_core.masks import LabelledImage
from skillweave_core.messages import decode_image
from skillweave_core.robot import Robot

MASK_HEIGHT = 240  # more than any preset's image size

# From one camera's successive RGB images to (objects, height, width), at the (width, height) given.
Finder = Callable[[Pixels, tuple[int, int]], Pixels]


def label_by_keyframes(
    path: Path, robot: Robot, finders: dict[str, Finder], stride: int
) -> Iterator[LabelledImage]:
    """Each camera's finder sees its first image, every `stride`th after that, and its last."""
    waiting: dict[str, list[tuple[float, Pixels]]] = defaultdict(list)
    keys: dict[str, tuple[Pixels, Pixels]] = {}
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    def settle(camera: str) -> Iterator[LabelledImage]:
        *between, (key_stamp, image) = waiting.pop(camera)
        size = size_for(image, min(len(image), MASK_HEIGHT))
        key = _grey(image, size), finders[camera](image, size)
        for index, (stamp, other) in enumerate(between):
            nearer = keys[camera] if index < len(between) / 2 else key
            yield camera, stamp, _carried(flow, *nearer, to=_grey(other, size))
        keys[camera] = key
        yield camera, key_stamp, key[1]

    with open_bag(path) as bag:
        for camera, stamp, message in Episode(bag, robot).pictures():
            waiting[camera].append((stamp, decode_image(message)))
            if camera not in keys or len(waiting[camera]) == stride:
                yield from settle(camera)
    for camera in list(waiting):
        yield from settle(camera)


def _grey(image: Pixels, size: tuple[int, int]) -> Pixels:
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8)


def _carried(flow: cv2.DISOpticalFlow, key: Pixels, masks: Pixels, to: Pixels) -> Pixels:
    flow.setFinestScale(len(to) // 200)  # small objects need about 120 rows
    rows, columns = np.indices(to.shape, np.float32)
    across, down = np.moveaxis(flow.calc(to, key, None), -1, 0)  # type: ignore[call-overload]
    x, y, border = columns + across, rows + down, cv2.BORDER_REPLICATE
    return np.array([cv2.remap(mask, x, y, cv2.INTER_NEAREST, borderMode=border) for mask in masks])
