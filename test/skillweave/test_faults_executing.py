"""While a task runs, each fault holds the robot and is named, and the next goal works."""

import re

import psutil
import pytest
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.srv import JudgeSubtask

from faults import BadCable, Saboteur, with_diverted_camera
from graph_client import client_of
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave_core.ros import names

pytestmark = pytest.mark.realtime

Result = ExecuteTask.Result


@pytest.fixture(scope="module")
def graph(project, bundled):
    topic = project.robot.cameras["wrist"]
    nodes = with_diverted_camera(execution_graph(project, bundled, Backend(), 0, None), topic)
    with client_of(project.robot, nodes) as client:
        yield client, Saboteur(client, nodes), BadCable(client.node, topic)


def assert_ends(client, ending, code, named):
    result = client.result(ending).result
    assert result.code == code and named in result.message, result.message


@pytest.mark.parametrize("how", ["frozen", "killed"])
@pytest.mark.parametrize(
    ("node", "code", "named"),
    [
        ("mask_predictor", Result.STALE_OBSERVATION, "/masks/"),
        ("policy_unscrew", Result.POLICY_FAILED, "unscrew policy server"),
        ("twin", Result.STALE_OBSERVATION, "/camera/"),
    ],
)
def test_a_lost_node_ends_the_task(graph, how, node, code, named):
    client, saboteur, _ = graph
    ending = client.unscrew_afresh()
    with getattr(saboteur, how)(node):
        assert_ends(client, ending, code, named)
    client.assert_holds()


@pytest.mark.parametrize("how", ["frozen", "killed"])
def test_without_the_sequencer_the_robot_stops_itself(graph, how):
    client, saboteur, _ = graph
    client.unscrew_afresh()
    client.until_a_new_chunk()
    with getattr(saboteur, how)("sequencer"):
        client.assert_holds(after_ticks=8)  # 200 ms, and one tick each way
        assert "source fell silent" in client.cause_of_stop()
    client.assert_holds()


def test_a_node_that_starts_again_does_not_inherit_a_dead_port(graph):
    client, saboteur, _ = graph

    def data_ports():
        files = psutil.Process(client.processes["console"].pid).open_files()
        return {file.path for file in files if re.search(r"fastrtps_port\d{5}_el", file.path)}

    client.until(data_ports)
    before = data_ports()
    with saboteur.killed("console"):
        pass
    client.until(data_ports)
    assert data_ports() != before


def test_a_lost_console_and_late_sparse_images_do_no_harm(graph):
    client, saboteur, cable = graph
    client.until_plans_work("reach")
    client.reset("reach", seed=7)
    cable.delay_s, cable.keeps_every = 0.05, 2
    with saboteur.killed("console"):
        assert_ends(client, client.send(subtasks=["reach"]).get_result_async(), Result.FINISHED, "")
    assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="reach").achieved
    cable.delay_s, cable.keeps_every = 0, 1


@pytest.mark.parametrize(("delay_s", "keeps_every"), [(0.7, 1), (0, 30)])
def test_images_that_are_too_late_or_too_few_end_the_task(graph, delay_s, keeps_every):
    client, _, cable = graph
    ending = client.unscrew_afresh()
    cable.delay_s, cable.keeps_every = delay_s, keeps_every
    assert_ends(client, ending, Result.STALE_OBSERVATION, "/wrist/")
    cable.delay_s, cable.keeps_every = 0, 1
    client.assert_holds()


def test_cancelling_while_it_steers_holds_the_robot(graph):
    client, _, _ = graph
    client.until_plans_work("reach")
    client.reset("reach", seed=7)
    goal = client.send(subtasks=["reach", "unscrew"], steering=True)
    client.until(lambda: any(len(each.candidate_scores) == 16 for each in client.feedback))
    goal.cancel_goal_async()
    assert_ends(client, goal.get_result_async(), Result.CANCELLED, "holds")
    client.assert_holds()
