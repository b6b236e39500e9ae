"""The one size to which a network's pictures are brought."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from skillweave_core.arrays import Pixels

SIDE_STEP = 32  # pixels; a network may halve its pictures five times


@dataclass(frozen=True)
class Canvas:
    """A picture keeps its aspect, and black fills the rest at the right or at the bottom.

    The networks of format 1 were trained on pictures stretched to a square, and still get those.
    """

    height: int
    width: int
    keeps_aspect: bool = True

    @classmethod
    def around(cls, shapes: Iterable[tuple[int, ...]], size: int) -> Self:
        """The least that holds pictures of these shapes, whose longer side is `size` at most."""
        sides = np.array([shape[:2] for shape in shapes])
        longest = min(size, _rounded_up(sides.max()))
        height, width = (longest * sides / sides.max(axis=1, keepdims=True)).max(axis=0)
        return cls(_rounded_up(height), _rounded_up(width))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def part_for(self, picture: Pixels) -> tuple[int, int]:
        """The height and width that this image or mask takes up."""
        if not self.keeps_aspect:
            return self.shape
        height, width = picture.shape[:2]
        scale = min(self.height / height, self.width / width)
        return max(1, round(scale * height)), max(1, round(scale * width))

    def scaled(self, picture: Pixels) -> Pixels:
        """The whole view at the size that it takes up, without the black."""
        size = self.part_for(picture)[::-1]
        return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)

    def holding(self, picture: Pixels) -> Pixels:
        view = self.scaled(picture)
        whole = np.zeros((*self.shape, *view.shape[2:]), np.uint8)
        whole[: view.shape[0], : view.shape[1]] = view
        return whole


def _rounded_up(side: float) -> int:
    return SIDE_STEP * max(1, math.ceil(round(side) / SIDE_STEP))
