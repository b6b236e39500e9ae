import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from rig import Rig
from skillweave.project import Project
from skillweave_core.robot import Robot
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from stalls import stalls

pytest_plugins = ["piped"]

# Away from the domain in which somebody's robot may be running.
os.environ["ROS_DOMAIN_ID"] = str(60 + os.getpid() % 40)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_finish(session):
    """`make test` runs two halves at once, and neither may reach the other's robot."""
    if not any(item.get_closest_marker("realtime") for item in session.items):
        os.environ["ROS_DOMAIN_ID"] = str(40 + os.getpid() % 20)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    stalls.forget()
    with stalls.explaining_failure():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with stalls.explaining_failure():
        return (yield)


@pytest.fixture(autouse=True)
def _keeps_its_priority():
    """All later tests, and whatever they start, would inherit a change."""
    policy = os.sched_getscheduler(0)
    yield
    assert os.sched_getscheduler(0) == policy, "A library changed this thread's scheduling."


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return Project.open("nut", tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def robot(project):
    return project.robot


@pytest.fixture(scope="session")
def gantry():
    """Two prismatic joints with speeds of their own, and neither hand nor kinematics."""
    joints = [
        {"name": "x", "type": "prismatic", "range": (-1, 1)},
        {"name": "y", "type": "prismatic", "range": (-1, 1), "max_speed": 0.05},
    ]
    arm = {"max_speed": 0.2, "max_acceleration": 0.5, "home": (0, 0), "joints": joints}
    return Robot(name="gantry", rate_hz=10, cameras={"top": "/top/image_raw"}, arm=arm)


@pytest.fixture(scope="session")
def task(project):
    return project.task


@pytest.fixture(scope="session")
def bundled(project):
    return project.policies(bundled=True)


@pytest.fixture(scope="session")
def twin(robot, task):
    return Twin(robot, scene_for(task))


@pytest.fixture(scope="session")
def cameras(twin):
    with closing(Cameras(twin)) as cameras:
        yield cameras


@pytest.fixture(scope="session")
def skillweave():
    """Runs the command line as a user does."""

    def run(*arguments, succeeds=True, **environment):
        command = [sys.executable, "-m", "skillweave", *map(str, arguments)]
        try:
            result = subprocess.run(
                command, capture_output=True, text=True, timeout=400, env=os.environ | environment
            )
        except subprocess.TimeoutExpired as waiting:  # a stopped robot waits for a person
            stalls.note((waiting.stderr or b"").decode())
            raise
        stalls.note(result.stdout + result.stderr)
        assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def isolated():
    """Runs Python in namespaces of its own, whose network and mounts nothing else can reach."""
    unshare = ["unshare", "--map-root-user", "--net", "--mount"]
    if not shutil.which("ip") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("This needs user namespaces and iproute2.")

    def run(*arguments):
        command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable]
        result = subprocess.run(
            [*command, *map(str, arguments)], capture_output=True, text=True, timeout=400
        )
        stalls.note(result.stdout + result.stderr)
        assert result.returncode == 0, result.stdout + result.stderr[-6000:]

    return run


@pytest.fixture(scope="module")
def rig(robot, task, tmp_path_factory):
    with Rig(robot, task, tmp_path_factory.mktemp("rig")).running() as rig:
        yield rig


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("This needs a browser: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
