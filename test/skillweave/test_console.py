"""The console in a real browser, on a running graph."""

import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation
from skillweave_msgs.msg import RobotStatus

from graph_client import client_of
from made_up_console import opened
from rig import eventually, is_listening
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices, collection_graph
from skillweave.project import Project
from skillweave_core.episode import read_frames
from skillweave_core.kinematics import Kinematics

pytestmark = pytest.mark.realtime

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def sitting(tmp_path_factory):
    project = Project.open("nut", tmp_path_factory.mktemp("console"))
    nodes = collection_graph(
        project, Backend(), project.subtasks(None), "kinesthetic", Devices(), 7
    )
    with client_of(project.robot, nodes) as client:
        client.until(lambda: client.recorder and client.status.state == RobotStatus.GUIDED)
        port = next(node.parameters["port"] for node in nodes if node.name == "console")
        eventually(lambda: is_listening(port), timeout_s=60)
        yield project, client, port


@pytest.fixture
def page(browser, sitting):
    with opened(browser, sitting[2]) as page:
        yield page


def test_keys_alone_guide_the_twin_and_record_discard_and_undo(page, sitting, twin):
    project, _, _ = sitting
    expect(page.locator("#tally")).to_have_text("unscrew 0 of 7")
    expect(page.locator("#views img:not(.stale)")).to_have_count(2)
    expect(page.locator("#streams tr:not(.bad)")).to_have_count(6)
    page.keyboard.down("Space")
    page.keyboard.down("Space")  # a pedal that is held
    page.keyboard.up("Space")
    expect(page.locator("#take-label")).to_have_text("Save")
    page.keyboard.down("w")
    page.keyboard.down("ArrowRight")
    page.keyboard.press("g", delay=900)
    page.keyboard.up("ArrowRight")
    page.keyboard.up("w")
    page.wait_for_timeout(700)
    page.keyboard.press("Space")
    expect(page.locator("#count")).to_have_text("1 of 7")
    expect(page.locator("#placements circle")).to_have_count(1)
    first, *_, last = read_frames(project.episodes()[0], project.robot)
    start, end = (Kinematics(project.robot).tool_pose(f.joints).position for f in (first, last))
    to_the_right = Rotation.from_quat(twin.model.cam("external").quat, scalar_first=True).apply(
        [1, 0, 0]
    )
    assert (end - start) @ to_the_right > 0.02 and (end - start)[2] > 0.02
    assert (last.commands - first.commands)[project.robot.joint_names.index("th_mcp")] > 0.2

    page.keyboard.press("d")
    expect(page.locator("#count")).to_have_text("0 of 7")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#notice")).to_have_text("episode_00000 is back: that makes 1.")


def post(port, path, body, **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", path, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status


def test_another_site_cannot_command_it(browser, sitting):
    _, client, port = sitting

    class EmptyPage(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), EmptyPage) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}")
        page.evaluate(
            """(address) => Promise.allSettled(["cors", "no-cors"].map((mode) => fetch(address, {
                mode, method: "POST", headers: {"Content-Type": "application/json"},
                body: '{"name": "stop"}'})))""",
            f"http://127.0.0.1:{port}/command",
        )
        site.shutdown()
    stop = json.dumps({"name": "stop"})
    assert post(port, "/command", stop, Host=f"elsewhere.example:{port}") == 403
    assert post(port, "/command", stop, Origin="http://elsewhere.example") == 403
    assert post(port, "/command", "{") == 400
    assert post(port, "/command", json.dumps({"name": "dance"})) == 409
    assert post(port, "/exclude", json.dumps({"episode": "../masks", "excluded": True})) == 409
    client.keep(0.5)
    assert client.status.state == RobotStatus.GUIDED


def test_stop_holds_the_robot_until_it_is_reset_and_guided_again(page):
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#guidance")).to_contain_text("press Reset, then Guide")
    page.keyboard.press("Space")
    expect(page.locator("#notice")).to_contain_text("Not started. The robot is stopped")
    for button, state in (("Reset", "disabled"), ("Guide", "guided"), ("Hold", "enabled")):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#robot")).to_contain_text(f"The robot is {state}.")
