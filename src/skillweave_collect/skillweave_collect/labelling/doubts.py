"""Signs that a segmenter has lost its object, from the masks alone."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.masks import LabelledImage

MIN_SEEN_SHARE = 0.8  # of the images of the camera that sees the sub-task's object most
MAX_AREA = 0.7  # of the picture
MIN_AREA = 0.002  # a mask smaller than this may rightly flicker
MAX_GROWTH = 4.0  # from one image to the next


def doubting(
    labelled: Iterable[LabelledImage], objects: list[str], handled: str, doubts: list[str]
) -> Iterator[LabelledImage]:
    """Pass the masks on, and add to `doubts`. `handled` is the object of this sub-task."""
    first_stamp, previous = None, dict[str, Pixels]()
    images, sightings, found = Counter[str](), Counter[str](), dict[tuple[str, str], str]()
    for camera, stamp, masks in labelled:
        first_stamp = first_stamp or stamp
        images[camera] += 1
        sightings[camera] += bool(masks[objects.index(handled)].any())
        for name, before, mask in zip(objects, previous.get(camera, masks), masks, strict=True):
            if oddity := _oddity(before > 0, mask > 0):
                when = f"at {max(0, stamp - first_stamp):.1f} s"
                found.setdefault((camera, name), f"The {name} {oddity} the {camera} view {when}.")
        previous[camera] = masks
        yield camera, stamp, masks
    seen = max((sightings[camera] / images[camera] for camera in images), default=0)
    if seen < MIN_SEEN_SHARE:
        doubts.append(f"The {handled} is found in only {seen:.0%} of the images.")
    doubts.extend(found.values())


def _oddity(before: np.ndarray, now: np.ndarray) -> str:
    smaller, larger = sorted((before.mean(), now.mean()))
    if now.mean() > MAX_AREA:
        return "fills"
    if smaller > MIN_AREA and not (before & now).any():
        return "jumps across"
    # An object that enters or leaves the picture may do so quickly.
    either = before | now
    is_inside = smaller > 0 and not (either[[0, -1]].any() or either[:, [0, -1]].any())
    if is_inside and larger > MAX_GROWTH * max(smaller, MIN_AREA):
        return "suddenly changes size in"
    return ""
