"""The skills' mask predictors, ready to run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skillweave_core.arrays import Pixels
from skillweave_policy.engines import open_engines
from skillweave_policy.skills import Skill


class MaskPredictor:
    def __init__(self, skill: Skill, folder: Path) -> None:
        self.card = skill.cards[folder]
        engines = open_engines(folder, self.card, skill.threads)
        self._engines = dict(zip(skill.robot.cameras, engines, strict=True))

    def predict(self, camera: str, image: Pixels) -> dict[str, Pixels]:
        """By object, a mask of the whole view, from 0 to 255."""
        canvas = self.card.canvas
        (masks,), (height, width) = (
            self._engines[camera](canvas.holding(image)),
            canvas.part_for(image),
        )
        return dict(zip(self.card.objects, masks[:, :height, :width], strict=True))


class TaskMasks:
    """Finds every object that some skill is given.

    The running skill's own predictor finds all that it knows, as the skill learnt from its masks.
    """

    def __init__(self, skills: Sequence[Skill]) -> None:
        self._objects = list(dict.fromkeys(name for s in skills for name in s.record.objects))
        self._predictors: dict[str, MaskPredictor] = {}
        opened: dict[str, MaskPredictor] = {}
        for skill in skills:
            if (folder := skill.mask_predictor) is not None:
                if (weights := skill.cards[folder].weights_digest or str(folder)) not in opened:
                    opened[weights] = MaskPredictor(skill, folder)
                self._predictors[skill.name] = opened[weights]

    def of_view(self, running: str, camera: str, image: Pixels) -> dict[str, Pixels]:
        """By object. `running` names a sub-task, or is empty."""
        found: dict[str, Pixels] = {}
        for name in sorted(self._predictors, key=lambda name: name != running):
            predictor = self._predictors[name]
            if any(each in predictor.card.objects for each in set(self._objects) - set(found)):
                found = predictor.predict(camera, image) | found
        return {name: found[name] for name in self._objects}

    def of_views(self, running: str, images: Mapping[str, Pixels]) -> dict[str, dict[str, Pixels]]:
        """By object and then camera, from images by camera."""
        found = {camera: self.of_view(running, camera, image) for camera, image in images.items()}
        return {name: {camera: found[camera][name] for camera in found} for name in self._objects}
