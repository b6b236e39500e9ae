"""Where a mask lies and how large it is. Masks are squares."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_policy.inputs import Array

GEOMETRY_FEATURES = 6


def mask_moments(masks: Array, axis: Array) -> tuple[Array, list[Array], list[Array]]:
    """The area in pixels, the centroid's x and y, and the spread along each, all shaped (...).

    `masks` are (..., size, size) from 0 to 1, and `axis` (size,) gives each pixel's coordinate.
    """
    profiles = masks.sum(-2), masks.sum(-1)
    area = profiles[0].sum(-1)
    weights = [profile / area[..., None].clip(min=1e-6) for profile in profiles]
    centroid = [(along * axis).sum(-1) for along in weights]
    spread = [
        (along * (axis - centre[..., None]) ** 2).sum(-1) ** 0.5
        for along, centre in zip(weights, centroid, strict=True)
    ]
    return area, centroid, spread


def geometry_parts(masks: Array, pixels: Array) -> list[Array]:
    """What networks are told of a mask: its visibility, size, centroid and spread.

    All fade to zero with the mask. `pixels` counts from 0 along one side.
    """
    area, centroid, spread = mask_moments(masks, (pixels + 0.5) * (2 / len(pixels)) - 1)
    visible = area.clip(max=1)
    return [visible, area**0.5 / len(pixels), *(visible * each for each in centroid + spread)]


def mask_locations(masks: Mapping[str, Pixels], cameras: Sequence[str]) -> Floats:
    """For each camera, the centroid and the root of the area in widths of the image: (cameras, 3).

    The centroid of less than one pixel is NaN.
    """
    views = np.stack([masks[camera] for camera in cameras]) / np.float32(255)
    size = views.shape[-1]
    area, centroid, _ = mask_moments(views, np.arange(size))
    return np.asarray(np.column_stack([*np.where(area >= 1, centroid, np.nan), area**0.5]) / size)
