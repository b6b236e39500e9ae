"""Cameras, as video files and as a stand-in for OpenCV's V4L2 capture."""

import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from recordings import write_video
from skillweave_hw.camera import Camera
from skillweave_hw.hardware import CameraSettings, DeviceError


@pytest.mark.realtime
def test_a_camera_gives_its_newest_frame_and_comes_back_after_unplugging(tmp_path):
    write_video(tmp_path / "video.avi", 60)
    link = tmp_path / "by-id"
    with closing(Camera(CameraSettings(device=str(link)), 30)) as camera:
        with pytest.raises(DeviceError, match="Check its cable"):
            camera.read()
        link.symlink_to(tmp_path / "video.avi")
        first, _ = camera.read()
        time.sleep(0.5)
        stamp, image = camera.read()
        assert image[0, 0, 0] > 240
        assert (
            image[0, 0, 1] / 3 == pytest.approx(30 * (stamp - first), abs=2) and stamp > first + 0.4
        )
        time.sleep(1.6)
        with pytest.raises(DeviceError, match="no more frames"):
            camera.read()
        assert camera.read()[1][0, 0, 1] < 30


class SlowDevice:
    """Stands in for OpenCV's V4L2 capture: three frames are queued, and each is 0.12 s late."""

    def __init__(self):
        self.grabs = 0

    def grab(self):
        self.grabs += 1
        time.sleep(0.03) if self.grabs > 3 else None
        self.captured = time.monotonic() - 0.12 - max(0, 4 - self.grabs) / 30
        return True

    def get(self, _):
        return 1000 * self.captured

    def isOpened(self):  # noqa: N802
        return True

    def retrieve(self):
        return True, np.full((2, 2, 3), self.grabs, np.uint8)


@pytest.mark.realtime
def test_a_device_queue_is_drained_and_a_late_frame_keeps_its_true_stamp():
    camera = Camera(CameraSettings(device="unused"), 30, any_size=True)
    camera._capture = SlowDevice()
    for newest in (4, 5):
        stamp, image = camera.read()
        assert image[0, 0, 0] == newest
        assert stamp < time.time() - 0.119


class Webcam:
    """It has one size and a fixed lens. Like V4L2, it takes the nearest value that it has."""

    def __init__(self):
        self.openings, self.is_open, self.broken = 0, False, []
        self.controls = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_AUTO_WB: 1}
        self.controls |= {cv2.CAP_PROP_EXPOSURE: 300, cv2.CAP_PROP_WB_TEMPERATURE: 4000}

    def open(self, *_):
        self.openings, self.is_open = self.openings + 1, True
        return True

    def isOpened(self):  # noqa: N802
        return self.is_open

    def release(self):
        self.is_open = False

    def set(self, control, value):
        is_automatic = {
            cv2.CAP_PROP_EXPOSURE: self.controls[cv2.CAP_PROP_AUTO_EXPOSURE] != 1,
            cv2.CAP_PROP_WB_TEMPERATURE: self.controls[cv2.CAP_PROP_AUTO_WB],
        }
        if control not in self.controls or is_automatic.get(control):
            return False
        self.controls[control] = min(value, 6500)
        return True

    def get(self, control):
        return self.controls.get(control, -1)

    def grab(self):
        return True

    def retrieve(self):
        if not self.broken:
            return True, np.zeros((360, 640, 3), np.uint8)
        return False, cv2.imdecode(np.frombuffer(self.broken.pop(), np.uint8), cv2.IMREAD_COLOR)


@pytest.fixture
def webcam(monkeypatch):
    device = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda: device)
    return device


def camera_with(**settings):
    return Camera(CameraSettings(**{"device": "/dev/null", "height": 360, **settings}), 30)


def test_a_bad_jpeg_is_skipped_and_only_a_run_of_them_is_a_fault(webcam):
    camera = camera_with()
    webcam.broken = [b"", b"\xff\xd8 cut short"]
    assert camera.read()[1].shape == (360, 640, 3) and webcam.openings == 1
    webcam.broken = [b""] * 10
    with pytest.raises(DeviceError, match="only broken pictures"):
        camera.read()


def test_controls_are_fixed_each_time_that_the_camera_is_opened(webcam):
    untouched = camera_with()
    untouched.read()
    assert untouched.automatic_controls() == ["exposure_ms", "white_balance_k"]
    camera = camera_with(exposure_ms=15.6, white_balance_k=4600)
    for _ in range(2):
        webcam.__init__()  # unplugged, and plugged in again
        camera.read()
        assert list(webcam.controls.values()) == [1, 0, 156, 4600]
        assert camera.automatic_controls() == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"height": None}, "gives 640 x 360 pictures, not 640 x 480"),
        ({"focus": 30}, "cannot fix its focus"),
        ({"white_balance_k": 9000}, "no white_balance_k of 9000. Use its nearest: 6500"),
    ],
)
def test_what_a_camera_cannot_do_is_named_every_time(webcam, settings, cause):
    camera = camera_with(**settings)
    for _ in range(2):
        with pytest.raises(DeviceError, match=cause):
            camera.read()
