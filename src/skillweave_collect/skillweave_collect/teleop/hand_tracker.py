"""The operator's hand in camera pictures, through MediaPipe."""

import shlex
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from skillweave_collect.teleop.settings import FingerSettings
from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import install_command

TESTED_RELEASE = "0.10.30"  # later ones send usage metrics, and have no switch for it
MODEL_ADDRESS = (
    "https://storage.googleapis.com/mediapipe-models/hand_landmarker/hand_landmarker/float16/1/"
    "hand_landmarker.task"
)


class HandTracker:
    def __init__(self, settings: FingerSettings) -> None:
        model = Path(settings.model or user_cache_path("skillweave") / "hand_landmarker.task")
        model = model.expanduser()
        remedy = f"Download it: curl --create-dirs -o {shlex.quote(str(model))} {MODEL_ADDRESS}"
        _require_silent_release()
        if not model.is_file():
            raise SkillWeaveError(f"MediaPipe's hand model is missing. {remedy}")

        import mediapipe

        vision = mediapipe.tasks.vision
        options = vision.HandLandmarkerOptions(
            base_options=mediapipe.tasks.BaseOptions(model_asset_path=str(model)),
            running_mode=vision.RunningMode.VIDEO,
            num_hands=2,  # the one on the SpaceMouse may be in view too
        )
        try:
            self._landmarker = vision.HandLandmarker.create_from_options(options)
        except (RuntimeError, ValueError) as error:
            raise SkillWeaveError(f"{model} is not MediaPipe's hand model. {remedy}") from error
        self._mediapipe = mediapipe
        self._hand = settings.operator_hand
        self._milliseconds = 0

    def landmarks(self, stamp: float, picture: Pixels) -> Floats | None:
        """(21, 3) in metres along the camera's axes, from an RGB picture that is not mirrored."""
        self._milliseconds = max(self._milliseconds + 1, round(1000 * stamp))  # it must rise
        image = self._mediapipe.Image(
            self._mediapipe.ImageFormat.SRGB, np.ascontiguousarray(picture)
        )
        found = self._landmarker.detect_for_video(image, self._milliseconds)
        for sides, points in zip(found.handedness, found.hand_world_landmarks, strict=True):
            if sides[0].category_name.lower() == self._hand:
                return np.array([(point.x, point.y, point.z) for point in points])
        return None

    def close(self) -> None:
        self._landmarker.close()


def _require_silent_release() -> None:
    installed = next((found.version for found in distributions(name="mediapipe")), "none")
    if installed != TESTED_RELEASE:
        raise SkillWeaveError(
            f"Hand tracking needs MediaPipe {TESTED_RELEASE}, which sends no usage data, but found "
            f"{installed}. Run: {install_command('teleop')}"
        )
