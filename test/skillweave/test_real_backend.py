"""The real backend and the doctor, as a lab uses them, with emulators for devices."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from playwright.sync_api import expect
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

import xarm_ros2_stand_in
from graph_client import client_of
from made_up_console import opened
from recordings import write_video
from rig import eventually
from skillweave import doctor
from skillweave.graph.backends import Backend
from skillweave.graph.environment import build_interfaces
from skillweave.graph.probe import image_arrivals, ros_started
from skillweave.project import Project, find_config
from skillweave.trials.series import Series
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import FrameAssembler
from skillweave_core.ros.conversions import message_class
from skillweave_hw.rate import RateLoop
from skillweave_policy.skills import SkillRecord
from skillweave_sim.emulators.plant import Fault
from stalls import stalls

pytestmark = pytest.mark.realtime


@pytest.fixture
def hardware(rig, robot, tmp_path):
    """Writes the rig's hardware file, with changes to its arm."""
    rig.inject(Fault.NONE)
    write_video(tmp_path / "video.avi", 3000)

    def write(**arm):
        content = rig.hardware.model_dump(mode="json")
        content["arm"] |= arm
        content["cameras"] = {
            name: {"device": str(tmp_path / "video.avi")} for name in robot.cameras
        }
        content["poses"] = {"left": [*(rig.plant["angles"][:7] + 0.05), *robot.hand.home]}
        (tmp_path / "hardware.yaml").write_text(json.dumps(content))
        return str(tmp_path / "hardware.yaml")

    return write


@pytest.fixture(scope="module")
def xarm_msgs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xarm_msgs")
    xarm_ros2_stand_in.write_package(folder / "source")
    build_interfaces(folder / "source", folder)
    package = next(folder.glob("**/xarm_msgs/srv/__init__.py")).parents[2]
    added = {"PYTHONPATH": package, "LD_LIBRARY_PATH": folder / "lib"}
    return {name: f"{path}:{os.environ.get(name, '')}" for name, path in added.items()}


@contextmanager
def stand_in(rig, xarm_msgs, *options):
    command = [sys.executable, xarm_ros2_stand_in.__file__, rig.folder, *options]
    with subprocess.Popen(command, env=os.environ | xarm_msgs) as process:
        try:
            yield
        finally:
            process.kill()


def test_the_doctor_passes_a_sound_robot_and_moves_nothing(skillweave, rig, hardware):
    goals = rig.plant["goals"].copy()
    lines = skillweave("doctor", "--hardware", hardware()).stdout.splitlines()
    assert sum(line.startswith("ok ") for line in lines) == 10
    assert any(line.startswith("ok      inference: networks run on") for line in lines)
    assert (rig.plant["goals"] == goals).all() and not rig.plant["hand_current_ma"].any()


def test_the_doctor_gives_each_failure_its_fix(skillweave, rig, hardware):
    rig.inject(Fault.WRONG_HORN)
    command = ("doctor", "--hardware", hardware(driver="xarm_ros2"))
    report = skillweave(*command, succeeds=False, RMW_IMPLEMENTATION="rmw_cyclonedds_cpp").stdout
    assert "FAILED  middleware: This shell is set to rmw_cyclonedds_cpp" in report
    assert "ok      DDS" in report
    assert "Mount its horn again" in report and "Source your xarm_ros2" in report


@pytest.mark.parametrize("offered", [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT])
def test_the_doctor_listens_as_reliably_as_a_camera_publishes(offered):
    with ros_started():
        node, asked = rclpy.create_node("camera"), []
        images = node.create_publisher(Image, "/picture", QoSProfile(depth=5, reliability=offered))

        def publish():
            listeners = node.get_subscriptions_info_by_topic("/picture")
            asked.extend(listener.qos_profile.reliability for listener in listeners)
            images.publish(Image())

        (camera := RateLoop(0.01, publish)).start()
        try:
            assert len(image_arrivals("/picture")) > 1
        finally:
            camera.finish()
            node.destroy_node()
    assert asked[-1] == offered


def test_the_doctor_finds_a_slow_usb_adapter(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "USB_SERIAL_DEVICES", tmp_path)
    (tmp_path / "ttyUSB0").mkdir()
    (tmp_path / "ttyUSB0/latency_timer").write_text("16\n")
    with pytest.raises(SkillWeaveError, match=r"16 ms.*99-skillweave\.rules"):
        doctor.hand_port(str(tmp_path / "ttyUSB0"))


def test_xarm_ros2_with_its_defaults_is_refused_with_the_fix(skillweave, rig, hardware, xarm_msgs):
    up = ("robot", "up", "nut", "--backend", "real", "--hardware", hardware(driver="xarm_ros2"))
    with stand_in(rig, xarm_msgs, "defaults"):
        assert "`set_tcp_load: true`" in skillweave(*up, succeeds=False, **xarm_msgs).stderr
    rig.inject(Fault.SLOW_REPORTS)
    with stand_in(rig, xarm_msgs):
        assert "report_type:=dev" in skillweave(*up, succeeds=False, **xarm_msgs).stderr


def test_a_first_day_through_xarm_ros2_with_a_jpeg_camera(
    skillweave, rig, hardware, xarm_msgs, tmp_path, monkeypatch
):
    text = find_config("robots", "xarm7_leap").read_text()
    (tmp_path / "robot.yaml").write_text(text.replace("wrist/image_raw", "wrist/compressed"))
    text = find_config("tasks", "nut").read_text()
    (tmp_path / "task.yaml").write_text(text.replace("robot: xarm7_leap", "robot: robot.yaml"))
    project = Project.open(str(tmp_path / "task.yaml"), tmp_path)
    for name, value in xarm_msgs.items():
        monkeypatch.setenv(name, value)
    backend = Backend("real", hardware(driver="xarm_ros2"))

    with stand_in(rig, xarm_msgs), client_of(project.robot, backend.nodes(project, 0)) as client:
        assembler, frames, health = FrameAssembler(project.robot), [], {}
        for topic, kind in assembler.topic_types.items():
            client.node.create_subscription(
                message_class(kind), topic, lambda m, t=topic: frames.extend(assembler.add(t, m)), 5
            )
        client.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda m: health.update({m.status[0].name: m}), 5
        )
        client.until(lambda: frames and len(health) == 3)
        assert frames[0].images["wrist"][0, 0, 0] > 240 and client.status.speed_scale == 0.25

        assert "Enable" in skillweave("robot", "move", "left", succeeds=False).stderr
        rig.plant["collision_sensitivity"] = 0
        skillweave("robot", "enable")
        assert rig.plant["collision_sensitivity"] == 3
        skillweave("robot", "move", "left")
        eventually(
            lambda: np.allclose(rig.plant["angles"], backend.hardware().poses["left"], atol=0.04),
            20,
        )
        rig.inject(Fault.COLLISION)
        assert "C31" in client.cause_of_stop()
        rig.inject(Fault.NONE)
        assert "disabled" in skillweave("robot", "reset").stdout
        assert "guided" in skillweave("robot", "guide").stdout


def test_a_real_run_waits_for_the_user_and_claims_no_success(skillweave, rig, hardware, tmp_path):
    rig.plant["goals"][0] += 0.9  # far from where any demonstration began
    options = ["--bundled", "--backend", "real", "--hardware", hardware(), "--data", tmp_path]
    command = [sys.executable, "-m", "skillweave", "run", "nut", *options, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            said = ""
            while "skillweave robot start" not in said:
                line = run.stderr.readline()
                assert line, said
                stalls.note(line)
                said += line
            assert "enable" in skillweave("robot", "start", succeeds=False).stderr.lower()
            skillweave("robot", "enable")
            skillweave("robot", "start")
            result = json.loads(run.communicate(timeout=60)[0])
        finally:
            run.kill()
    (rollout,) = result["rollouts"]
    stalls.note(rollout["message"])
    assert result["end_to_end"] is None
    assert rollout["code"] == "BAD_START", rollout["message"]


@contextmanager
def trial_page(browser, command):
    """It ends as in a crash."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        try:
            port = next(line for line in run.stdout if line.startswith("Console:")).split(":")[-1]
            with opened(browser, int(port)) as page:
                yield page
        finally:
            nodes = psutil.Process(run.pid).children() if run.poll() is None else []
            run.kill()
            stalls.note(run.stdout.read())
            psutil.wait_procs(nodes, timeout=10)


def test_blind_trials_are_led_judged_and_resumed(rig, hardware, browser, bundled, tmp_path):
    # Its server would refuse a request that was meant for the bundled one.
    record = shutil.copytree(bundled / "reach", tmp_path / "other/reach") / "skill.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"fingerprint": "other"}))
    reach = {"name": "reach", "modality": "teleop", "object": "nut", "time_limit_s": 0.3}
    content = {
        "name": "nut",
        "robot": "xarm7_leap",
        "subtasks": [reach | {"recovery": {"enabled": False}}],
    }
    (tmp_path / "task.yaml").write_text(json.dumps(content))
    command = [sys.executable, "-m", "skillweave", "run", tmp_path / "task.yaml", "--trials", "day"]
    command += ["--backend", "real", "--hardware", hardware(), "--data", tmp_path]

    def says(page, words, where="#trial-prompt"):
        expect(page.locator(where)).to_contain_text(words, timeout=60_000)

    def trial(page):
        says(page, "The robot then moves to its start")
        says(page, "disabled", "#robot")
        page.keyboard.press("n")
        says(page, "Enable it, then proceed", "#notice")
        page.keyboard.press("e")
        says(page, "enabled", "#robot")
        page.keyboard.press("n")
        says(page, "Place the objects")
        pose = rig.plant["goals"].copy()
        page.keyboard.press("Space")  # a verdict's key starts nothing
        says(page, "A trial is judged once it has ended", "#notice")
        page.keyboard.press("n")
        says(page, "Did reach succeed?")
        says(page, "Report: ", "#endings")
        return pose

    with trial_page(
        browser, [*command, "--bundled", "--policies", record.parents[1], "--episodes", "1"]
    ) as page:
        first_pose = trial(page)
    with trial_page(browser, command) as page:
        says(page, "Did reach succeed?")
        page.locator("#note").press_sequentially("=nudged <b>")
        page.keyboard.press("Enter")
        eventually(lambda: Series(tmp_path / "nut/trials/day").trials[0].note.endswith(">"))
        page.keyboard.press("d")
        says(page, "Trial 1: reach failed", "#trial-verdicts")
        np.testing.assert_allclose(trial(page), first_pose, atol=0.01)
        page.keyboard.press("Space")
        says(page, "That was the last trial")
        assert not re.search("bundled|other", page.locator("#scene").inner_text())
        page.keyboard.press("n")
        says(page, "The run is over", "#link")

    series = Series(tmp_path / "nut/trials/day")
    seen = [(t.code, t.verdicts["reach"], t.note) for t in series.counted]
    assert seen == [("TIME_LIMIT", False, "=nudged <b>"), ("TIME_LIMIT", True, "")]
    start = SkillRecord.load(bundled / "reach").start_states[0]
    np.testing.assert_allclose(first_pose[:7], start[:7], atol=0.01)
    assert (series.ghost(0) / "wrist.jpg").exists()
