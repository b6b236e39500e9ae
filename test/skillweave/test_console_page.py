"""What the Live tab says and sends, in a real browser, about a made-up graph."""

import math
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from skillweave_msgs.msg import (
    RecorderStatus,
    RobotStatus,
    RunStatus,
    SteeringState,
    StreamHealth,
    TaskStatus,
)

from made_up_console import MadeUpLive, opened, serving
from rig import eventually
from skillweave.console import server
from skillweave.console.board import Control, Source
from skillweave.console.review import Review
from skillweave_core.robot import Robot
from skillweave_hw.gate import STOP_ON_REQUEST

pytestmark = pytest.mark.realtime

expect.set_options(timeout=30_000)
STILL = [0] * 7


@pytest.fixture
def review(project):
    return Review(project.task, project.robot, project.folder, is_locked=False)


@pytest.fixture
def live():
    return MadeUpLive()


@pytest.fixture
def page(browser, review, live):
    with serving(review, live) as port, opened(browser, port) as page:
        expect(page.locator("#tally")).to_have_text("reach 0 of 7")
        yield page


def put_robot(live, state, cause=""):
    live.statuses[Source.ROBOT] = RobotStatus(state=state, cause=cause, speed_scale=1.0)


def put_recorder(live, **fields):
    live.statuses[Source.RECORDER] = RecorderStatus(subtask="reach", wanted=7, **fields)


def test_a_frozen_console_says_so_and_passes_on_only_stop_when_it_thaws(page, live, monkeypatch):
    put_recorder(live, recording=True)
    expect(page.locator("#take")).to_contain_text("Recording")
    monkeypatch.setattr(server, "LATE_S", 0.5)
    live.thawed.clear()
    page.wait_for_timeout(300)
    page.keyboard.press("Space")  # before the page can know
    expect(page.locator("#link")).to_contain_text("The console is not answering")
    expect(page.locator("header")).not_to_contain_text("Recording")
    expect(page.locator("#robot")).to_have_text("The robot's state is unknown.")
    page.keyboard.press("e")
    expect(page.locator("#notice")).to_contain_text("Not sent")
    page.keyboard.press("Escape")
    expect(page.locator("#stop-failed")).to_be_in_viewport()
    expect(page.locator("#stop-failed")).to_contain_text("emergency stop")

    live.thawed.set()
    expect(page.locator("#stop-failed")).to_be_hidden()
    expect(page.locator("#link")).to_be_hidden()
    assert live.commands == [Control.STOP]


def test_a_stop_that_fails_is_shown_until_the_robot_has_stopped(page, live):
    del live.statuses[Source.ROBOT]
    live.refusal = "Nothing offers /robot/command."
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#link")).to_have_text("No word from: robot. See the terminal.")
    expect(page.locator("#stop-failed")).to_be_visible()
    expect(page.locator("#stop-failed")).to_contain_text(live.refusal)
    put_robot(live, RobotStatus.STOPPED, STOP_ON_REQUEST)
    expect(page.locator("#stop-failed")).to_be_hidden()


def test_space_presses_a_focused_button_and_is_otherwise_the_pedal(page, live):
    for name in ("Stop", "Discard"):
        page.get_by_role("button", name=name).focus()
        page.keyboard.press("Space")
        eventually(lambda name=name: name.lower() in live.commands)
    page.get_by_role("button", name="Undo").click()
    eventually(lambda: Control.UNDO in live.commands)
    page.keyboard.press("Space")
    eventually(lambda: Control.TAKE in live.commands)
    assert live.commands == ["stop", "discard", "undo", "take"]


def test_a_stop_explains_the_way_back_and_old_messages_go(page, live):
    page.clock.install()
    put_robot(live, RobotStatus.SETTING_SCENE)
    expect(page.locator("#robot")).to_have_text("Setting the scene…")
    expect(page.locator("#guidance")).to_be_hidden()

    put_robot(live, RobotStatus.STOPPED, STOP_ON_REQUEST)
    expect(page.locator("#guidance")).to_contain_text("press Reset, then Enable")
    put_recorder(live, message="Not started. The robot is stopped.", failed=True)
    expect(page.locator("#notice")).to_contain_text("Not started.")
    put_robot(live, RobotStatus.DISABLED)
    expect(page.locator("#guidance")).to_contain_text("Press Enable")
    assert page.locator("#notice").is_hidden()

    put_recorder(live, message="Saved episode_00000.", takes_ended=1)
    expect(page.locator("#notice")).to_contain_text("Saved")
    page.clock.fast_forward("11")
    assert page.locator("#notice").is_hidden()
    put_recorder(live, message="Kept out of training.", takes_ended=2, failed=True)
    expect(page.locator("#notice")).to_have_text("Last take: Kept out of training.")
    page.clock.fast_forward("11")
    assert page.locator("#notice").is_visible()


def test_review_shows_a_running_take_and_a_held_key_drives_neither_there_nor_past_a_stop(
    page, live
):
    put_recorder(live, recording=True, seconds=2.0)
    page.keyboard.down("w")
    eventually(lambda: live.jogs[-1:] == [[0, 0, 1, 0, 0, 0, 0]])
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#guidance")).to_contain_text("A take is running")
    expect(page.get_by_text("Recording 2.0 s")).to_be_in_viewport()
    eventually(lambda: live.jogs[-1] == STILL)

    page.get_by_role("link", name="Live").click()
    expect(page.locator("#live")).to_be_visible()
    page.keyboard.down("s")
    eventually(lambda: live.jogs[-1][2] == -1)
    put_robot(live, RobotStatus.STOPPED, "A collision.")
    eventually(lambda: live.jogs[-1] == STILL)
    put_robot(live, RobotStatus.ENABLED)
    expect(page.locator("#robot")).to_have_text("The robot is enabled.")
    page.keyboard.down("s")  # the keyboard's repeat
    page.wait_for_timeout(200)
    assert live.jogs[-1] == STILL


def test_slow_streams_are_told_once_and_leave_the_controls_on_the_screen(page, live):
    names = [f"/camera/{name}/image_raw" for name in ("external", "wrist")]
    names += [f"/joint_{n} ({part})" for n in ("states", "commands") for part in ("arm", "hand")]
    streams = [
        StreamHealth(name=name, problem=f"{name} runs at {2 + n} Hz, not 30. Check it.")
        for n, name in enumerate(names)
    ]
    put_recorder(live, streams=streams, failed=True, message="Not started. " * 60)
    expect(page.locator("#streams tr.warn")).to_have_count(6)
    assert page.locator("#problems").inner_text().count("Check it.") == 1
    expect(page.locator("#views img:not(.stale)")).to_have_count(2)
    for part in page.locator("button:visible, #jog-keys, #streams, #views, #problems").all():
        expect(part).to_be_in_viewport(ratio=0.99)


def test_a_run_tells_its_rollout_and_endings_and_the_page_follows_the_next_server(
    browser, review, live
):
    del live.statuses[Source.RECORDER], live.statuses[Source.TELEOP]
    live.statuses[Source.RUNNER] = RunStatus(rollout=1, rollouts=2, awaits_start=True)
    with ExitStack() as graph:
        port = graph.enter_context(serving(review, live))
        with opened(browser, port) as page:
            page.get_by_role("button", name="Start rollout").click()
            eventually(lambda: live.commands == [Control.START])
            for number, verdict in enumerate(["stopped", "succeeded"], start=1):
                run = {"rollout": number, "rollouts": 2, "seed": 4 + number}
                live.statuses[Source.RUNNER] = RunStatus(**run, running=True)
                live.statuses[Source.SEQUENCER] = TaskStatus(subtask="reach")
                expect(page.locator("#run")).to_have_text(f"Rollout {number} of 2: running reach")
                live.board.hear_steering(SteeringState(score=0.5, threshold=1.0))
                expect(page.locator("#score")).to_contain_text("0.50")
                live.board.hear_steering(SteeringState(score=math.nan, remaining_s=math.nan))
                expect(page.locator("#score")).to_be_empty()
                ending = {"code": "ANY", "message": "Why.", "report": f"/runs/<b>{number}.html"}
                live.statuses[Source.SEQUENCER] = TaskStatus()
                live.statuses[Source.RUNNER] = RunStatus(**run, **ending, verdict=verdict)
                expect(page.locator("#run")).to_have_text(f"Rollout {number} of 2: {verdict}")
            del live.statuses[Source.RUNNER]  # it ends a moment before the console
            page.wait_for_timeout(1200)
            graph.close()
            expect(page.locator("#link")).to_contain_text("The run is over")
            expect(page.locator("#run")).to_have_text("Rollout 2 of 2: succeeded")
            expect(page.locator("#endings li")).to_have_text(
                [
                    "Rollout 2, seed 6: succeededWhy.Report: /runs/<b>2.html",
                    "Rollout 1, seed 5: stoppedWhy.Report: /runs/<b>1.html",
                ]
            )

            # A task without objects, on a robot with no hand, kinematics or workspace.
            joints = [{"name": "x", "range": [0, 1], "type": "prismatic"}]
            arm = {"max_speed": 1, "max_acceleration": 5, "home": [0], "joints": joints}
            review.robot = Robot(name="pusher", rate_hz=10, cameras={"top": "/top"}, arm=arm)
            blind = review.task.subtasks[0].model_copy(update={"objects": (), "vision": "raw"})
            review.task = review.task.model_copy(update={"name": "push", "subtasks": [blind]})
            with serving(review, MadeUpLive(), port):
                expect(page.locator("#task")).to_have_text("push")
                expect(page.locator("#views figcaption")).to_have_text(["top"])
                expect(page.locator("#jog-keys span")).to_have_count(12)
                assert page.locator("#results").is_hidden() and page.locator("#map").is_hidden()
