"""No fault in mid-take costs a saved episode or passes a bad one, and the next take works."""

import numpy as np
import pytest
from skillweave_msgs.msg import RobotStatus

from faults import Saboteur
from graph_client import client_of
from sittings import Sitting, sitting_graph
from skillweave_hw.stop_line import stop_robot

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    project, nodes = sitting_graph(tmp_path_factory.mktemp("faults"))
    with client_of(project.robot, nodes) as client:
        yield Sitting(client, project), Saboteur(client, nodes)


@pytest.fixture(autouse=True)
def _then_all_is_well(graph):
    with graph[0].unharmed():
        yield


@pytest.mark.parametrize("how", ["frozen", "killed"])
def test_a_take_without_the_robot_is_kept_out(graph, how):
    sitting, saboteur = graph
    sitting.begin()
    with getattr(saboteur, how)("twin"):
        sitting.jog(0.8)
        assert "is silent" in sitting.save().message
    assert "is silent" in sitting.reason_for_last_exclusion()


def test_a_frozen_recorder_catches_up(graph):
    sitting, saboteur = graph
    sitting.begin()
    with saboteur.frozen("recorder"):
        sitting.jog(0.8)
    sitting.jog(0.3)
    assert sitting.save().code == 0


def test_a_killed_recorder_recovers_its_take(graph):
    sitting, saboteur = graph
    sitting.begin()
    with saboteur.killed("recorder"):
        sitting.client.keep(0.1)
    sitting.client.until(lambda: "what was recovered" in sitting.client.recorder.message)
    assert "ended in mid-take" in sitting.reason_for_last_exclusion()


@pytest.mark.parametrize("how", ["frozen", "killed"])
def test_without_teleoperation_the_robot_holds(graph, how):
    sitting, saboteur = graph
    sitting.begin()
    with getattr(saboteur, how)("teleop"):
        sitting.client.assert_holds(after_ticks=8)
    assert "source fell silent" in sitting.client.cause_of_stop()
    sitting.client.assert_holds(after_ticks=0)


def test_a_stop_holds_until_a_person_ends_it_and_a_key_held_through_it_drives_nothing(graph):
    sitting, client = graph[0], graph[0].client
    sitting.begin()
    assert stop_robot(timeout_s=10)
    client.cause_of_stop()
    for command, state in ((None, RobotStatus.STOPPED), ("reset", RobotStatus.DISABLED)):
        if command:
            client.command(command)
        sitting.jog(0.3)
        client.commands.clear()
        sitting.jog(0.8)
        assert client.status.state == state and not np.ptp(client.commands, axis=0).any()
    client.command("enable")
    for state in (RobotStatus.SETTING_SCENE, RobotStatus.ENABLED):
        client.until(lambda state=state: sitting.jog(0.04) or client.status.state == state)
        assert client.status.cause == ""
    client.commands.clear()
    sitting.jog(0.5)
    assert not np.ptp(client.commands, axis=0).any()


def test_a_take_needs_no_console_or_scene_setter(graph):
    sitting, saboteur = graph
    sitting.begin()
    with saboteur.killed("console"), saboteur.killed("scene_setter"):
        sitting.jog(0.3)
        assert sitting.save().code == 0
    # The new scene setter sets a scene, which would end a take that began just then.
    sitting.client.until(lambda: sitting.client.status.state == RobotStatus.SETTING_SCENE)
