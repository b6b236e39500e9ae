"""A saved mask predictor, ready to run."""

from collections.abc import Sequence
from pathlib import Path

import torch

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import resized
from skillweave_core.robot import Robot
from skillweave_policy.cards import MaskPredictorCard
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.storage import best_device, load_weights


class MaskPredictor:
    def __init__(self, folder: Path, robot: Robot, objects: Sequence[str]) -> None:
        self.card = MaskPredictorCard.load(folder, robot)
        if unknown := set(objects) - set(self.card.objects):
            raise SkillWeaveError(
                f"{folder} was not trained to find {sorted(unknown)}. Run `skillweave train` again."
            )
        self.network = MaskNetwork(self.card)
        load_weights(folder, self.network)
        self._device = best_device()

    @torch.inference_mode()
    def predict(self, camera: str, image: Pixels) -> dict[str, Pixels]:
        """By object, a square mask of the whole view, from 0 to 255."""
        batch = torch.from_numpy(resized(image, self.card.image_size)[None]).to(self._device)
        masks = self.network.masks(self.card.embodiment.cameras.index(camera), batch)[0]
        return dict(zip(self.card.objects, (255 * masks).round().byte().cpu().numpy(), strict=True))
