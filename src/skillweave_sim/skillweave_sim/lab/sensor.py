"""What a cheap camera makes of the light: blur, wandering exposure, noise and JPEG."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats, Pixels

WIDTH, HEIGHT = 160, 120
EXPOSURE, WHITE_BALANCE = (0.8, 1.2), (0.96, 1.04)  # gains for a take: overall, and by channel
DRIFT, DRIFT_PERIOD_S = 0.08, (3.0, 10.0)  # the gain swings by this share within a take
BLUR = 0.5  # pixels
NOISE = 4.0  # grey levels, before compression
JPEG_QUALITY = 80
NOISE_BANK = 2**20  # values


class Sensor:
    """One camera during one take. `light` (3,) multiplies the red, green and blue that it gets."""

    def __init__(self, light: Floats, rng: np.random.Generator) -> None:
        self._gains = light * rng.uniform(*EXPOSURE) * rng.uniform(*WHITE_BALANCE, 3)
        self._period_s, self._phase = rng.uniform(*DRIFT_PERIOD_S), rng.random()
        self._seed = int(rng.integers(2**31))

    def jpeg(self, view: Pixels, time: float) -> Pixels:
        """The file's bytes for an RGB view, `time` seconds into the take, and for nothing else."""
        drift = 1 + DRIFT * np.sin(2 * np.pi * (time / self._period_s + self._phase))
        to_bgr = np.diag(self._gains * drift)[::-1].copy()
        exposed = cv2.transform(cv2.GaussianBlur(view, (3, 3), BLUR), to_bgr)
        start = np.random.default_rng([self._seed, round(time * 1e3)]).integers(NOISE_BANK)
        noise = _noise_bank()[start : start + view.size].reshape(view.shape)
        noisy = cv2.add(exposed, noise, dtype=cv2.CV_8U)
        _, jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return np.asarray(jpeg, np.uint8)


@cache
def _noise_bank() -> NDArray[np.int16]:
    """Drawing fresh noise would take as long as drawing the picture."""
    values = np.random.default_rng(0).normal(0, NOISE, NOISE_BANK + WIDTH * HEIGHT * 3)
    return np.asarray(values.round(), np.int16)
