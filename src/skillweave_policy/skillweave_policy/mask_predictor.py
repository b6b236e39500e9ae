"""A saved mask predictor, ready to run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import resized
from skillweave_core.robot import Robot
from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.engines import open_engines


class MaskPredictor:
    def __init__(
        self, folder: Path, robot: Robot, objects: Sequence[str], threads: int = 1
    ) -> None:
        self.card = MaskPredictorCard.load(folder, robot)
        if unknown := set(objects) - set(self.card.objects):
            raise SkillWeaveError(
                f"{folder} was not trained to find {sorted(unknown)}. Run `skillweave train` again."
            )
        engines = open_engines(folder, self.card, threads)
        self._engines = dict(zip(robot.cameras, engines, strict=True))

    def masks(self, images: Mapping[str, Pixels]) -> dict[str, dict[str, Pixels]]:
        """By object and then camera, from images by camera."""
        found = {camera: self.predict(camera, image) for camera, image in images.items()}
        return {name: {c: found[c][name] for c in found} for name in self.card.objects}

    def predict(self, camera: str, image: Pixels) -> dict[str, Pixels]:
        """By object, a square mask of the whole view, from 0 to 255."""
        (masks,) = self._engines[camera](resized(image, self.card.image_size))
        return dict(zip(self.card.objects, masks, strict=True))
