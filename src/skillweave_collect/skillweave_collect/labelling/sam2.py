"""SAM 2.1: follows objects through a video, given a click or a box on each in some other image."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoModel, Sam2VideoProcessor

from skillweave_collect.labelling.keyframes import Finder
from skillweave_collect.labelling.weights import model_folder, whole_model
from skillweave_core.arrays import Pixels

IMAGE_SIZE = 512  # half of what it was trained on: several times as fast, and enough for our masks
REMEMBERED_IMAGES = 3
REMEDY = "Connect to the internet once, or give --model the folder of a copy."

# An RGB image, and on it a click or a box in shares of its width and height.
Example = tuple[Pixels, tuple[float, ...]]


class Sam2:
    def __init__(self, source: str, device: torch.device, dtype: torch.dtype) -> None:
        with model_folder(source, REMEDY) as folder:
            config = Sam2VideoConfig.from_pretrained(folder)
            config.image_size = config.prompt_encoder_config.image_size = IMAGE_SIZE
            config.memory_attention_rope_feat_sizes = [IMAGE_SIZE // 16] * 2
            config.vision_config.backbone_feature_sizes = [
                [IMAGE_SIZE // s] * 2 for s in (4, 8, 16)
            ]
            model = whole_model(Sam2VideoModel, folder, config=config, dtype=dtype)
            size = {"height": IMAGE_SIZE, "width": IMAGE_SIZE}
            self._processor = Sam2VideoProcessor.from_pretrained(folder, size=size)
        self._processor.target_size = IMAGE_SIZE
        self._model = model.to(device).eval()
        self._device, self._dtype = device, dtype

    def finder(self, examples: Sequence[Sequence[Example]]) -> Finder:
        """For one camera of one episode. An object without examples is never found."""
        indices = count()
        # One session for each object, as a session wants all its objects prompted on one image.
        sessions = [self._session(own, indices) if own else None for own in examples]
        live = [session for session in sessions if session is not None]
        for session in live:
            session.cache = live[0].cache  # so that each image is encoded once

        def find(image: Pixels, size: tuple[int, int]) -> Pixels:
            index, masks = next(indices), np.zeros((len(sessions), size[1], size[0]), np.uint8)
            for mask, session in zip(masks, sessions, strict=True):
                if session is not None:
                    mask[cv2.resize(self._logits(session, index, image), size) > 0] = 255
            return masks

        return find

    def _session(self, examples: Sequence[Example], indices: "count[int]") -> Any:
        session = self._processor.init_video_session(
            inference_device=self._device, dtype=self._dtype
        )
        for image, at in examples:
            index, place = next(indices), [IMAGE_SIZE * share for share in at]
            prompt: dict[str, Any] = {"input_boxes": [[place]]}
            if len(place) == 2:
                prompt = {"input_points": [[[place]]], "input_labels": [[[1]]]}
            self._processor.add_inputs_to_inference_session(
                session, index, [1], original_size=(IMAGE_SIZE, IMAGE_SIZE), **prompt
            )
            self._logits(session, index, image)
        return session

    @torch.inference_mode()
    def _logits(self, session: Any, index: int, image: Pixels) -> np.ndarray:
        pixels = self._processor(images=image.copy(), return_tensors="pt").pixel_values[0]
        output = self._model(inference_session=session, frame=pixels, frame_idx=index)
        # A session would keep every image and every result.
        session.processed_frames.clear()
        session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(
            index - REMEMBERED_IMAGES, None
        )
        return np.asarray(output.pred_masks[0, 0].float().cpu())
