"""A V4L2 camera, or a video file played in real time, through OpenCV."""

import time
from pathlib import Path

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_hw.hardware import CameraSettings, DeviceError

MAX_CAPTURE_AGE_S = 2.0  # a driver's stamp further back than this is on some other clock
QUEUED_FRAMES = 4


class Camera:
    """`read` raises a DeviceError while the device is away, and opens it again when it is back."""

    def __init__(self, settings: CameraSettings, rate_hz: float) -> None:
        self._settings = settings
        self._rate_hz = rate_hz
        self._capture = cv2.VideoCapture()
        self._is_file = False
        self._began = 0.0

    def read(self) -> tuple[float, Pixels]:
        """The newest frame as RGB (height, width, 3), and when it was captured, in seconds."""
        if not self._capture.isOpened():
            self._open()
        age = self._grab_from_file() if self._is_file else self._grab_from_device()
        stamp = time.time() - age
        try:
            is_whole, picture = self._capture.retrieve()
        except cv2.error as error:  # an empty JPEG
            raise self._lost() from error
        if not is_whole:
            raise self._lost()
        return stamp, np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)

    def close(self) -> None:
        self._capture.release()

    def _open(self) -> None:
        # A stable path is a link, whose target may change each time the camera is plugged in.
        path = Path(self._settings.device).expanduser().resolve()
        self._is_file, self._began = path.is_file(), time.monotonic()
        backend = cv2.CAP_FFMPEG if self._is_file else cv2.CAP_V4L2
        if not (path.exists() and self._capture.open(str(path), backend)):
            raise DeviceError(
                f"Cannot open the camera {self._settings.device}. Check its cable, that you are in "
                "the video group, and that no other program has it open."
            )
        if not self._is_file:
            # Two uncompressed streams do not fit on one USB 2 bus.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.width)
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.height)
            self._capture.set(cv2.CAP_PROP_FPS, self._rate_hz)

    def _grab_from_device(self) -> float:
        """Skip queued frames, and return the age of the one grabbed."""
        for _ in range(QUEUED_FRAMES + 1):
            asked = time.monotonic()
            captured = self._grab()  # V4L2 stamps its buffers on the monotonic clock
            now = time.monotonic()
            # A frame that had to be waited for, or is under a period old, has none behind it.
            if now - asked > 0.002 or 0 <= now - captured < 1 / self._rate_hz:
                break
        return now - captured if 0 <= now - captured < MAX_CAPTURE_AGE_S else 0.0

    def _grab_from_file(self) -> float:
        """Skip frames whose time has passed, wait for the next, and return its age."""
        while True:
            due = self._began + self._grab()
            if (age := time.monotonic() - due) < 1 / self._rate_hz:
                time.sleep(max(0, -age))
                return max(0, age)

    def _grab(self) -> float:
        if not self._capture.grab():
            raise self._lost()
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _lost(self) -> DeviceError:
        self._capture.release()
        remedy = "It starts again." if self._is_file else "Check its cable."
        return DeviceError(f"The camera {self._settings.device} gives no more frames. {remedy}")
