"""Both emulators as processes, with the twin's physics on a thread, and no ROS."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from skillweave.graph.backends import Backend
from skillweave_core.ros.discovery import current_domain
from skillweave_hw.drivers import DeviceError
from skillweave_hw.rate import RateLoop
from skillweave_sim.emulators.physics import PlantPhysics
from skillweave_sim.emulators.plant import Fault, create_plant
from skillweave_sim.emulators.xarm import CONTROL_PORT
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from stalls import stalls


def eventually(condition, timeout_s=10):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_listening(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@pytest.fixture(autouse=True)
def noting_stalls(monkeypatch):
    """For modules that import it: a driver's error in this process may be the host's stall."""
    monkeypatch.setattr(DeviceError, "__init__", lambda _, cause: stalls.note(cause))


class Rig:
    def __init__(self, robot, task, folder):
        self.folder, self.plant = folder, create_plant(folder)
        self._stepping = threading.Lock()
        self.twin = Twin(robot, scene_for(task))
        self.twin.reset_for_rollout("reach", 0)
        self.address = f"127.0.{current_domain()}.3"
        hardware = Backend("real", None, self.address, str(folder / "hand")).hardware()
        arm = hardware.arm.model_copy(update={"port": CONTROL_PORT})
        self.hardware = hardware.model_copy(update={"arm": arm})

    @contextmanager
    def running(self, step=None, axes=7):
        step = step or PlantPhysics(self.twin, self.plant).step

        def step_unless_paused():
            with self._stepping:
                step()

        physics = RateLoop(self.twin.servo_period, step_unless_paused)
        physics.start()
        with ExitStack() as stack:
            stack.callback(physics.finish)
            for module, *arguments in (("xarm", self.address, str(axes)), ("dynamixel",)):
                command = [sys.executable, "-m", f"skillweave_sim.emulators.{module}", self.folder]
                stack.callback(stack.enter_context(subprocess.Popen(command + arguments)).kill)
            eventually(self._is_up, timeout_s=30)
            yield self

    def inject(self, fault):
        if fault != Fault.NONE:
            stalls.provoke()
        self.plant["fault"] = fault

    def physics_paused(self):
        return self._stepping

    def _is_up(self):
        return is_listening(CONTROL_PORT, self.address) and (self.folder / "hand").exists()
