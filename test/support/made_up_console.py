"""The console's real server and board, on a graph whose statuses a test makes up."""

import threading
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np
from skillweave_msgs.msg import RecorderStatus, RobotStatus, TeleopStatus

from skillweave.console.address import HOST
from skillweave.console.board import Board, Source
from skillweave.console.server import Server
from skillweave.project import find_config
from skillweave_collect.teleop.settings import Teleop
from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import load_yaml

PICTURE = cv2.imencode(".jpg", np.full((360, 480, 3), 90, np.uint8))[1].tobytes()


class MadeUpLive:
    """It is collecting, until `statuses` are changed. Clear `thawed` to freeze the server."""

    def __init__(self):
        self.board = Board(load_yaml(find_config("teleop", "default"), Teleop))
        self.statuses = {
            Source.ROBOT: RobotStatus(state=RobotStatus.ENABLED, speed_scale=1.0),
            Source.RECORDER: RecorderStatus(subtask="reach", modality="teleop", wanted=7),
            Source.TELEOP: TeleopStatus(),
        }
        self.commands, self.jogs, self.refusal = [], [], ""
        self.thawed = threading.Event()
        self.thawed.set()

    def state(self):
        self.thawed.wait()
        now = time.monotonic()
        for source, status in self.statuses.copy().items():
            self.board.hear(source, status, now)
        return self.board.state(now)

    def view(self, camera):
        return PICTURE

    def jog(self, axes):
        self.jogs.append(axes)

    async def command(self, control):
        if self.refusal:
            raise SkillWeaveError(self.refusal)
        self.commands.append(control)
        return ""


@contextmanager
def serving(review, live, port=0):
    """Yields the port."""
    with closing(Server(review, live, port)) as server:
        try:
            yield server.port
        finally:
            if live is not None:
                live.thawed.set()


@contextmanager
def opened(browser, port):
    """The page on a small laptop's screen. It must raise no error."""
    errors = []
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://{HOST}:{port}")
        yield page
    assert not errors
