"""SAM 3: finds objects by their description. Each image stands alone, so memory cannot grow."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from transformers import Sam3Model, Sam3Processor

from skillweave_collect.labelling.weights import model_folder, whole_model
from skillweave_core.arrays import Pixels

MIN_SCORE = 0.3
REMEDY = (
    "SAM 3's weights are gated: ask for access at huggingface.co/facebook/sam3, then run "
    "`hf auth login`. Or click each object once in `skillweave review`, and SAM 2.1 does the rest."
)


class Sam3:
    def __init__(
        self, source: str, device: torch.device, dtype: torch.dtype, phrases: Sequence[str]
    ) -> None:
        with model_folder(source, REMEDY) as folder:
            self._model = whole_model(Sam3Model, folder, dtype=dtype).to(device).eval()
            self._processor = Sam3Processor.from_pretrained(folder)
        self._phrases = [self._processor(text=p, return_tensors="pt").to(device) for p in phrases]
        self._device, self._dtype = device, dtype

    @torch.inference_mode()
    def find(self, image: Pixels, size: tuple[int, int]) -> Pixels:
        """The best match for each phrase: (phrases, height, width) at `size`, (width, height)."""
        pixels = self._processor(images=image.copy(), return_tensors="pt").pixel_values
        seen = self._model.get_vision_features(pixel_values=pixels.to(self._device, self._dtype))
        masks = np.zeros((len(self._phrases), size[1], size[0]), np.uint8)
        for mask, phrase in zip(masks, self._phrases, strict=True):
            (found,) = self._processor.post_process_instance_segmentation(
                self._model(vision_embeds=seen, **phrase), threshold=MIN_SCORE
            )
            if len(found["scores"]):
                best = found["masks"][found["scores"].argmax()].float().cpu().numpy()
                mask[cv2.resize(best, size) > 0.5] = 255
        return masks
