"""The part of a camera's picture that skills see, and which way up."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, TypeAdapter

from skillweave_core.arrays import Pixels
from skillweave_core.settings import Settings

Crop = tuple[float, float, float, float]
LEAST_SHARE = 0.05
AS_NUMBER = BeforeValidator(TypeAdapter(int).validate_python)  # a Literal would not take "90"


def _within_the_picture(crop: Crop) -> Crop:
    left, top, right, bottom = crop
    if min(crop) < 0 or max(crop) > 1:
        raise ValueError("give shares of the width and the height, from 0 to 1, not pixels")
    if round(min(right - left, bottom - top), 9) < LEAST_SHARE:
        raise ValueError(
            f"give the edges as [left, top, right, bottom], at least {LEAST_SHARE} apart"
        )
    return crop


class Framing(Settings):
    """The crop comes first, and then the turn, which is clockwise."""

    # Left, top, right and bottom, as shares of the picture.
    crop: Annotated[Crop, AfterValidator(_within_the_picture)] = (0, 0, 1, 1)
    # Clockwise.
    rotate_deg: Annotated[Literal[-90, 0, 90, 180, 270], AS_NUMBER] = 0

    def of(self, picture: Pixels) -> Pixels:
        """An image or a mask, of any size."""
        height, width = picture.shape[:2]
        left, top, right, bottom = np.rint(np.multiply(self.crop, (width, height) * 2)).astype(int)
        left, top = min(left, width - 1), min(top, height - 1)
        part = picture[top : max(bottom, top + 1), left : max(right, left + 1)]
        return np.ascontiguousarray(np.rot90(part, -self.rotate_deg // 90))
