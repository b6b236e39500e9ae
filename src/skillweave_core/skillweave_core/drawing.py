"""Masks drawn on pictures, for people to look at."""

from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np

from skillweave_core.arrays import Pixels

# RGB, for a task's objects in order.
COLOURS = (
    (60, 255, 140),
    (255, 90, 255),
    (255, 235, 60),
    (70, 220, 255),
    (255, 130, 60),
    (255, 255, 255),
    (130, 130, 255),
    (255, 60, 80),
)


def outlined(image: Pixels, masks: Sequence[Pixels | None], size: tuple[int, int]) -> Pixels:
    """A copy of an RGB image at (width, height), with an outline round each mask of any size.

    A mask's place in the list gives its colour, so an object without one is listed as None.
    """
    smoothing = cv2.INTER_AREA if size[1] < len(image) else cv2.INTER_CUBIC
    picture = np.asarray(cv2.resize(image, size, interpolation=smoothing), np.uint8)
    for mask, colour in zip(masks, cycle(COLOURS)):
        if mask is None:
            continue
        inside = (cv2.resize(mask, size) > 127).astype(np.uint8)
        outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, colour, 1 + (size[1] > 200), cv2.LINE_AA)
    return picture


def size_for(image: Pixels, height: int) -> tuple[int, int]:
    """(width, height) in the image's proportions. The width is even, as video needs."""
    return 2 * round(height * image.shape[1] / image.shape[0] / 2), height


def legend(objects: Sequence[str]) -> dict[str, str]:
    """Each object's colour, for CSS."""
    return {name: f"rgb{colour}" for name, colour in zip(objects, cycle(COLOURS))}
