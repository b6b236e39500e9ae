"""A V4L2 camera, or a video file played in real time, through OpenCV."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_hw.hardware import CameraSettings, DeviceError

MAX_CAPTURE_AGE_S = 2.0  # a driver's stamp further back than this is on some other clock
QUEUED_FRAMES = 4
MAX_BAD_FRAMES = 10  # in a row; a single one is usual on a busy USB bus


class Control(NamedTuple):
    """How to fix one of V4L2's controls: set `switch` to `manual`, and then set `level`."""

    switch: int
    manual: int
    level: int
    steps_per_unit: int = 1


CONTROLS = {
    "exposure_ms": Control(cv2.CAP_PROP_AUTO_EXPOSURE, 1, cv2.CAP_PROP_EXPOSURE, 10),
    "white_balance_k": Control(cv2.CAP_PROP_AUTO_WB, 0, cv2.CAP_PROP_WB_TEMPERATURE),
    "focus": Control(cv2.CAP_PROP_AUTOFOCUS, 0, cv2.CAP_PROP_FOCUS),
}


class Camera:
    """`read` raises a DeviceError while the device is away, and opens it again when it is back.

    Pictures of another size than the settings' are refused, unless `any_size` will do.
    """

    def __init__(self, settings: CameraSettings, rate_hz: float, any_size: bool = False) -> None:
        self._settings = settings
        self._rate_hz = rate_hz
        self._any_size = any_size
        self._capture = cv2.VideoCapture()
        self._is_file = False
        self._began = 0.0

    def read(self) -> tuple[float, Pixels]:
        """The newest frame as RGB (height, width, 3), and when it was captured, in seconds."""
        if not self._capture.isOpened():
            self._open()
        for _ in range(MAX_BAD_FRAMES):
            age = self._grab_from_file() if self._is_file else self._grab_from_device()
            stamp = time.time() - age
            with suppress(cv2.error):  # an empty JPEG
                is_whole, picture = self._capture.retrieve()
                if is_whole:
                    self._require_size(width=picture.shape[1], height=picture.shape[0])
                    return stamp, np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)
        raise self._failure("gives only broken pictures. Check its cable, or use another USB bus.")

    def automatic_controls(self) -> list[str]:
        """Those that the open camera has, and adjusts by itself. One that it lacks reads as -1."""
        return [
            name
            for name, control in CONTROLS.items()
            if not self._is_file and self._capture.get(control.switch) not in (-1, control.manual)
        ]

    def close(self) -> None:
        self._capture.release()

    def _open(self) -> None:
        path = self._settings.path
        self._is_file, self._began = self._settings.is_file, time.monotonic()
        backend = cv2.CAP_FFMPEG if self._is_file else cv2.CAP_V4L2
        if not (Path(path).exists() and self._capture.open(path, backend)):
            raise DeviceError(
                f"Cannot open the camera {self._settings.device}. Check its cable, that you are in "
                "the video group, and that no other program has it open."
            )
        if not self._is_file:
            # Two uncompressed streams do not fit on one USB 2 bus.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.size[1])
            self._capture.set(cv2.CAP_PROP_FPS, self._rate_hz)
            for name, value in self._settings.model_dump(exclude_none=True).items():
                if name in CONTROLS:
                    self._fix(name, value)

    def _fix(self, name: str, value: float) -> None:
        control = CONTROLS[name]
        steps = round(value * control.steps_per_unit)
        self._capture.set(control.switch, control.manual)
        if not self._capture.set(control.level, steps) or name in self.automatic_controls():
            raise self._failure(f"cannot fix its {name}. Leave that out of the hardware file.")
        # A camera takes the nearest value that it has, and reports no error.
        if (taken := self._capture.get(control.level)) != steps:
            nearest = taken / control.steps_per_unit
            raise self._failure(f"has no {name} of {value:g}. Use its nearest: {nearest:g}.")

    def _require_size(self, width: int, height: int) -> None:
        """A camera that lacks the size asked for gives another, with another field of view."""
        settings = self._settings
        if self._any_size or (self._is_file and not (settings.width or settings.height)):
            return
        if (width, height) != settings.size:
            raise self._failure(
                f"gives {width} x {height} pictures, not {settings.size[0]} x {settings.size[1]}. "
                "Give it a width and height that it has, in the hardware file."
            )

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
            remedy = "It starts again." if self._is_file else "Check its cable."
            raise self._failure(f"gives no more frames. {remedy}")
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _failure(self, what: str) -> DeviceError:
        self._capture.release()
        return DeviceError(f"The camera {self._settings.device} {what}")
