"""Where a mask lies and how large it is."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_policy.inputs import Array

GEOMETRY_FEATURES = 6
SHAPE_FEATURES = 6  # more, for a policy that sees crops
Counter = Callable[[int], Array]  # `arange`, of NumPy or of torch


def picture_axes(shape: Sequence[int], count: Counter = np.arange) -> list[Array]:
    """The x and y of the pixels' centres. They run from -1 to 1 along the longer side."""
    height, width = shape
    return [(2 * count(side) + 1 - side) / max(shape) for side in (width, height)]


def mask_moments(masks: Array, axes: Sequence[Array]) -> tuple[Array, list[Array], list[Array]]:
    """The area in pixels, the centroid's x and y, and the spread along each, all shaped (...).

    `masks` are (..., height, width) from 0 to 1, and `axes` give each column's x and row's y.
    """
    profiles = masks.sum(-2), masks.sum(-1)
    area = profiles[0].sum(-1)
    weights = [profile / area[..., None].clip(min=1e-6) for profile in profiles]
    centroid = [(along * axis).sum(-1) for along, axis in zip(weights, axes, strict=True)]
    spread = [
        (along * (axis - centre[..., None]) ** 2).sum(-1) ** 0.5
        for along, axis, centre in zip(weights, axes, centroid, strict=True)
    ]
    return area, centroid, spread


def geometry_parts(masks: Array, count: Counter = np.arange) -> list[Array]:
    """What networks are told of a mask: its visibility, size, centroid and spread.

    All fade to zero with the mask.
    """
    shape = masks.shape[-2:]
    area, centroid, spread = mask_moments(masks, picture_axes(shape, count))
    visible = area.clip(max=1)
    return [visible, area**0.5 / max(shape), *(visible * each for each in centroid + spread)]


def mask_locations(masks: Mapping[str, Pixels], cameras: Sequence[str]) -> Floats:
    """For each camera, the centroid and the root of the area: (cameras, 3).

    The unit is the image's longer side. The centroid of less than one pixel is NaN.
    """

    def location(mask: Pixels) -> Floats:
        axes = [np.arange(side) for side in mask.shape[::-1]]
        area, centroid, _ = mask_moments(mask / np.float32(255), axes)
        pixels = np.append(np.where(area >= 1, centroid, np.nan), area**0.5)
        return np.asarray(pixels / max(mask.shape))

    return np.array([location(masks[camera]) for camera in cameras])
