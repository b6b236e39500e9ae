"""What a skill's assessment suggests doing, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_policy.assessment import Assessment

POOR_IOU = 0.5
OVERFIT = 1.5  # the error in episodes left out, over that in those learnt from
LEAST_PIXELS = 2.0  # across an object
FEW_STARTS = 0.15  # the share of the demonstrations that is too few for a third of their range
LEAST_RANGE = 0.03  # in the picture's longer sides
THIRDS = (
    ("on the left of", "in the middle of the width of", "on the right of"),
    ("high in", "half way up", "low in"),
)


def advice(found: Assessment, objects: Sequence[str], robot: Robot) -> Iterator[str]:
    if not len(found.left_out):
        yield "No episode was left out, so nothing here was tried on new data. That takes 8."
    if len(found.missed):
        unseen, learnt = found.missed
        if learnt >= 1:
            yield (
                "Even in the episodes that it learnt from, the policy is no nearer to the "
                "demonstrations than keeping still would be. Train for more steps."
            )
        elif unseen > min(1, OVERFIT * learnt):
            yield (
                "The policy is nearer to the episodes that it learnt from than to those left "
                "out. Record more, in the same manner."
            )
    for index, name in enumerate(objects):
        starts = found.starts[:, index]
        if np.median(starts[..., 2], axis=0).max() * max(found.images.shape[2:4]) < LEAST_PIXELS:
            yield (
                f"At the start, no camera sees more than a pixel or two of the {name}. Move a "
                "camera closer, or raise image_size."
            )
        for camera, iou in zip(robot.cameras, found.ious[index : index + 1].ravel(), strict=False):
            if iou < POOR_IOU:
                yield (
                    f"The {name} is found poorly in the {camera} camera (IoU {iou:.2f}). If the "
                    "label in its worst picture is wrong, add a prompt in Review. If it is right, "
                    "record more, or raise image_size."
                )
        cameras = list(robot.cameras)
        # To a camera that moves, a placement also depends on where the arm began.
        view = next((n for n, camera in enumerate(cameras) if not robot.is_on_wrist(camera)), 0)
        yield from _coverage(starts[:, view, :2], name, cameras[view])


def _coverage(places: Floats, name: str, camera: str) -> Iterator[str]:
    places = places[np.isfinite(places[:, 0])]
    if len(places) < 2:
        return
    if np.ptp(places, axis=0).max() < LEAST_RANGE:
        yield (
            f"The {name} began in nearly the same place each time, as the {camera} camera sees "
            "it. The policy cannot be expected to work with it anywhere else."
        )
    for along, thirds in zip(places.T, THIRDS, strict=True):
        for count, where in zip(np.histogram(along, 3)[0], thirds, strict=True):
            if np.ptp(along) >= LEAST_RANGE and count < FEW_STARTS * len(places):
                yield (
                    f"There are too few demonstrations with the {name} {where} its range in the "
                    f"{camera} camera: {count} of {len(places)}."
                )
