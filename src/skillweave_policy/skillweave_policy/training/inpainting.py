"""Painting the demonstrator out of training pictures, with Telea's method."""

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_policy.canvas import Canvas

RADIUS = 3  # pixels


def inpainted(image: Pixels, person: Pixels, canvas: Canvas) -> Pixels:
    """As the canvas holds it, from an RGB image and the person's mask, each of any size."""
    # Before the last shrinking, so that no skin is blended into the pixels that are kept.
    larger = Canvas(2 * canvas.height, 2 * canvas.width)
    hole = cv2.dilate(larger.scaled(person), np.ones((3, 3), np.uint8))
    filled = cv2.inpaint(larger.scaled(image), hole, RADIUS, cv2.INPAINT_TELEA)
    return canvas.holding(np.asarray(filled, np.uint8))
