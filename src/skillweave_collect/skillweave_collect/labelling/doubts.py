"""Signs that a segmenter has lost its object, from the masks alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from skillweave_core.arrays import Pixels

MIN_SEEN_SHARE = 0.8  # of the images of the camera that sees an object most
MAX_AREA = 0.7  # of the picture
MIN_AREA = 0.002  # a mask smaller than this may rightly flicker
MAX_GROWTH = 4.0  # from one image to the next


class Doubts:
    """Watches one episode's masks. `handled` are those of the `objects` that its sub-task uses."""

    def __init__(self, objects: Sequence[str], handled: Sequence[str]) -> None:
        self._objects, self._handled = objects, handled
        self._first_stamp: float | None = None
        self._previous: dict[str, Pixels] = {}
        self._images = Counter[str]()
        self._sightings = Counter[tuple[str, str]]()
        self._oddities: dict[tuple[str, str], str] = {}

    def add(self, camera: str, stamp: float, masks: Pixels) -> None:
        self._first_stamp = self._first_stamp or stamp
        self._images[camera] += 1
        previous, self._previous[camera] = self._previous.get(camera, masks), masks
        for name, before, mask in zip(self._objects, previous, masks, strict=True):
            self._sightings[camera, name] += bool(mask.any())
            if oddity := _oddity(before > 0, mask > 0):
                when = f"at {max(0, stamp - self._first_stamp):.1f} s"
                doubt = f"The {name} {oddity} the {camera} view {when}."
                self._oddities.setdefault((camera, name), doubt)

    def sentences(self) -> list[str]:
        doubts = []
        for name in self._handled:
            shares = [self._sightings[c, name] / count for c, count in self._images.items()]
            if (seen := max(shares, default=0)) < MIN_SEEN_SHARE:
                doubts.append(f"The {name} is found in only {seen:.0%} of the images.")
        return [*doubts, *self._oddities.values()]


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
