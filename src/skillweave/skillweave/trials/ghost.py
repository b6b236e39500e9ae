"""Pictures of where the objects belong, which the console lays over the cameras'."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.files import staged


def save_ghost(folder: Path, images: Mapping[str, Pixels]) -> None:
    """RGB by camera."""
    with staged(folder) as draft:
        draft.mkdir()
        for camera, image in images.items():
            (draft / f"{camera}.jpg").write_bytes(cv2.imencode(".jpg", image[..., ::-1])[1])


def with_ghost(image: Pixels, folder: Path, camera: str) -> Pixels:
    """Half of each, if there is a ghost."""
    if not (path := folder / f"{camera}.jpg").exists():
        return image
    ghost = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB))
    fitted = cv2.resize(ghost, image.shape[1::-1])
    return np.asarray(cv2.addWeighted(image, 0.5, fitted, 0.5, 0), np.uint8)
