"""The computer's clock is set back an hour, and then forward again."""

import pytest
from skillweave_msgs.action import ExecuteTask

from faults import settable_clock
from graph_client import client_of
from sittings import Sitting, sitting_graph
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from stalls import stalls

pytestmark = pytest.mark.realtime

SECONDS_AHEAD = (-3600, 0)


def test_a_jump_stops_the_robot_and_the_next_goal_works(project, bundled, tmp_path):
    nodes = execution_graph(project, bundled, Backend(), 0, None)
    with settable_clock(tmp_path) as set_clock, client_of(project.robot, nodes) as client:
        for seconds_ahead in SECONDS_AHEAD:
            ending = client.unscrew_afresh()
            stalls.provoke()
            set_clock(seconds_ahead)
            client.assert_holds(after_ticks=8)
            assert "clock jumped" in client.cause_of_stop()
            assert client.result(ending).result.code != ExecuteTask.Result.FINISHED
        client.unscrew_afresh()


def test_a_jump_ends_the_take_and_the_last_key_press(tmp_path):
    project, nodes = sitting_graph(tmp_path)
    with settable_clock(tmp_path) as set_clock, client_of(project.robot, nodes) as client:
        sitting = Sitting(client, project)
        for seconds_ahead in SECONDS_AHEAD:
            with sitting.unharmed():
                sitting.begin()
                stalls.provoke()
                set_clock(seconds_ahead)
                client.until(lambda: not client.recorder.recording)
                assert "clock jumped" in sitting.reason_for_last_exclusion()
                client.keep(1)
                client.command("reset", "enable")
                client.keep(0.2)
                client.until(lambda: client.status.state == client.status.ENABLED)  # in a new scene
                client.assert_holds()
