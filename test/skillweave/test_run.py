"""`skillweave run` from start to finish, and its report in a real browser."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from extras import without
from skillweave.graph.rollout_bag import rollout_topics
from skillweave_core.bags import bag_notes, open_bag
from skillweave_core.episode import read_frames
from stalls import WATCHDOGS

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def result(skillweave, tmp_path_factory):
    data = tmp_path_factory.mktemp("run") / 'it\'s "my" data: #1 é'
    arguments = ("--bundled", "--episodes", 2, "--json", "--data", data)
    ran = skillweave("run", "nut", *arguments, **without("train"))
    assert "leaked" not in ran.stderr
    result = json.loads(ran.stdout)
    # Here, while the stall is known, and not in whichever test looks at that rollout.
    assert not any(WATCHDOGS.search(rollout["message"]) for rollout in result["rollouts"])
    return result


def test_the_task_is_done_on_the_graph(result):
    assert [rollout["seed"] for rollout in result["rollouts"]] == [0, 1]
    done = {"reach": True, "unscrew": True, "place": True}
    assert done in [rollout["achieved"] for rollout in result["rollouts"]]


def test_a_rollout_is_recorded_like_a_demonstration(result, task, robot):
    bag = Path(result["rollouts"][0]["report"]).with_name("rollout_0")
    frames = list(read_frames(bag, robot, checked=False))
    assert frames[-1].stamp - frames[0].stamp > 5 and bag_notes(bag)["modality"] == "policy"
    assert np.ptp([frame.commands for frame in frames], axis=0).max() > 0.3
    assert json.loads(bag_notes(bag)["policies"]) == result["policies"]
    with open_bag(bag) as opened:
        heard = {topic for topic in rollout_topics(task, robot) if "camera_info" not in topic}
        assert set(opened.topics) == {*heard, "/robot_description"}
    assert list(result["policies"]["skills"]) == ["place", "reach", "unscrew"]


def test_the_report_plays_and_seeks_without_fetching_anything(result, browser):
    rollout = next(r for r in result["rollouts"] if all(r["achieved"].values()))
    address, requests, errors = Path(rollout["report"]).as_uri(), [], []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.wait_for_function("video.currentTime > 0.1 && video.videoWidth == 1024")
        expect(page.locator("h1")).to_have_text("nut: succeeded")
        expect(page.locator("svg .score")).to_have_count(2)
        expect(page.locator("svg .threshold")).to_have_count(2)
        page.evaluate("video.pause()")
        page.locator("svg text", has_text="place").click()
        assert page.evaluate("video.currentTime / video.duration") > 0.7
        expect(page.locator(".strip .planned")).to_have_count(23)
        playhead = page.locator(".strip .playhead").last
        expect(playhead).to_have_attribute("transform", re.compile(r"translate\([6-9]\d\d"))
    assert not errors
    assert len([url for url in requests if not url.startswith("data:")]) == 1


@pytest.mark.parametrize(
    ("number", "cue"),
    [(signal.SIGINT, "reach: "), (signal.SIGINT, "Starting"), (signal.SIGKILL, "Starting")],
)
def test_no_process_outlives_the_command(tmp_path, number, cue):
    command = [sys.executable, "-m", "skillweave", "demo", "--data", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, start_new_session=True) as demo:
        assert any(cue in line for line in demo.stdout)
        nodes = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, number)
        _, errors = demo.communicate(timeout=30)  # returns once every node has closed the pipes
    assert len(nodes) >= 7 and "Traceback" not in errors
    _, left = psutil.wait_procs(nodes, timeout=3)
    assert all(node.status() == psutil.STATUS_ZOMBIE for node in left)


def test_a_killed_node_ends_the_graph_by_name_and_its_rollout_can_be_read(tmp_path, robot):
    command = [sys.executable, "-m", "skillweave", "demo", "--data", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, **pipes) as demo:
        assert any("reach: " in line for line in demo.stdout)
        next(node for node in demo.children() if "__node:=runner" in node.cmdline()).kill()
        _, errors = demo.communicate(timeout=30)
    assert demo.returncode == 1 and "The runner node ended" in errors
    assert len([*read_frames(next(tmp_path.glob("nut/runs/*/rollout_0")), robot, False)]) > 20
