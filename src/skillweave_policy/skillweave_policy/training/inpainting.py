"""Painting the demonstrator out of training pictures, with Telea's method."""

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.frames import resized

RADIUS = 3  # pixels


def inpainted(image: Pixels, person: Pixels, size: int) -> Pixels:
    """A square of `size`, from an RGB image and the person's mask, each of any size."""
    # Before the last shrinking, so that no skin is blended into the pixels that are kept.
    larger = 2 * size
    hole = cv2.dilate(resized(person, larger), np.ones((3, 3), np.uint8))
    filled = cv2.inpaint(resized(image, larger), hole, RADIUS, cv2.INPAINT_TELEA)
    return resized(np.asarray(filled, np.uint8), size)
