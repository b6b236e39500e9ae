"""The running graph, as another ROS 2 node sees it."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
import torch
from action_msgs.msg import GoalStatus
from playwright.sync_api import expect
from sensor_msgs.msg import Joy
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import SteeringState
from skillweave_msgs.srv import PlanChunks, ResetTwin, TakeOver

from bundled import nut_agent, nut_env
from graph_client import client_of
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices, Rollouts, execution_graph
from skillweave.project import load_preset
from skillweave.report.recorded import RecordedRollout, frames_of
from skillweave_core.drawing import COLOURS
from skillweave_core.kinematics import Kinematics
from skillweave_core.ros import names
from skillweave_policy.canvas import Canvas
from skillweave_policy.training.dataset import DatasetSource
from stalls import stalls

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def client(project, bundled):
    nodes = execution_graph(
        project, bundled, Backend(), 0, Rollouts(project.folder.runs, 0, True), Devices()
    )
    with client_of(project.robot, nodes) as client:
        client.until(client.action.server_is_ready, timeout_s=120)
        yield client


def test_the_graph_and_the_evaluation_agree_across_a_hand_off(client):
    client.reset("reach", seed=7)
    goal = client.send(seed=7)
    client.until(lambda: sum(d.subtask == "unscrew" for d in client.feedback) >= 4, timeout_s=30)
    on_graph = client.watch(1)[0]
    client.result(goal.cancel_goal_async())
    client.result(goal.get_result_async())

    agent, (observation, _) = nut_agent(), nut_env().reset(seed=7)
    agent.reset(seed=7)
    while sum(d.subtask == "unscrew" for d in agent.decisions) < 4:
        observation, *_ = nut_env().step(agent.act(observation))
    assert client.feedback[0].remaining_s == pytest.approx(agent.decisions[0].remaining_s, abs=0.02)
    graph_end, own_end = (
        next(d for d in ds if d.ended) for ds in (client.feedback, agent.decisions)
    )
    assert graph_end.stamp - client.feedback[0].stamp == pytest.approx(own_end.stamp, abs=0.45)
    assert graph_end.threshold == own_end.threshold and len(graph_end.candidate_scores) == 16
    assert graph_end.score == pytest.approx(own_end.score, abs=0.15)
    pinch_points = [
        nut_env().twin.scene.grip.pose(q)[:3] for q in (on_graph, observation["commands"])
    ]
    np.testing.assert_allclose(*pinch_points, atol=0.015)


def test_one_goal_at_a_time_and_cancelling_holds_the_robot(client):
    client.reset("unscrew")
    goal = client.start_unscrewing()
    assert not client.send().accepted
    client.result(goal.cancel_goal_async())
    result = client.result(goal.get_result_async())
    assert result.status == GoalStatus.STATUS_CANCELED
    assert result.result.code == ExecuteTask.Result.CANCELLED
    client.assert_holds()


def test_each_goal_from_another_node_gets_a_bag(client, project):
    before = set(project.folder.runs.glob("goal_*"))
    client.reset("reach", seed=7)
    client.result(client.send(seed=7, subtasks=["reach"]).get_result_async())
    (bag,) = set(project.folder.runs.glob("goal_*")) - before
    client.until((bag / "metadata.yaml").exists)
    rollout = RecordedRollout(bag, project.task, project.robot).rollout()
    assert (rollout.seed, rollout.outcome.code.name, rollout.ended) == (7, "FINISHED", ["reach"])
    assert next(frames_of(bag, project.task, project.robot)).masks["nut"]["wrist"].any()


def test_the_behaviour_tree_runs_skill_after_skill_and_ctrl_c_holds_the_robot(client):
    states, command = [], [sys.executable, "-u", ROOT / "examples/behaviour_tree.py"]
    listener = client.node.create_subscription(
        SteeringState, names.STEERING_STATE, states.append, 20
    )
    client.reset("reach", seed=7)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tree:
        try:
            client.until(
                lambda: tree.poll() or sum(s.subtask == "unscrew" for s in states) >= 3, 60
            )
        finally:
            tree.send_signal(signal.SIGINT)
        stalls.note(printed := tree.communicate(timeout=30)[0])
    client.node.destroy_subscription(listener)
    assert printed == "reach: Every sub-task ended.\n"
    assert len(next(s for s in states if s.ended).candidate_scores) == 16
    client.assert_holds()


def test_bad_requests_get_an_answer(client):
    result = client.result(client.send(subtasks=["juggle"]).get_result_async()).result
    assert result.code == ExecuteTask.Result.BAD_GOAL and "juggle" in result.message
    reply = client.call(PlanChunks, names.plan_service("reach"))
    assert reply.code == reply.FAILED and "joints" in reply.message
    reply = client.call(PlanChunks, names.plan_service("reach"), fingerprint="retrained")
    assert reply.code == reply.FAILED and "holds another policy" in reply.message
    reply = client.call(ResetTwin, names.RESET_TWIN, subtask="juggle")
    assert reply.code == reply.UNKNOWN_SUBTASK


def test_targets_from_any_node_pass_the_limiter(client, robot):
    client.reset("reach")
    before = client.watch(1)[0]
    client.send_target(robot, before + 3 * np.eye(23)[0])
    assert 0 < client.watch(30)[-1][0] - before[0] < 0.3
    assert "fell silent" in client.cause_of_stop()


def test_the_console_shows_the_running_task_with_masks_and_stops_it(client, browser):
    connections = psutil.Process(client.processes["console"].pid).net_connections("tcp")
    with browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{connections[0].laddr.port}")
        expect(page.locator("#views img:not(.stale)")).to_have_count(2, timeout=30_000)
        client.reset("unscrew")
        goal = client.send(subtasks=["unscrew"])
        expect(page.locator("#running")).to_have_text("unscrew")
        view = np.frombuffer(page.request.get(f"{page.url}view?camera=wrist").body(), np.uint8)
        page.get_by_role("button", name="Stop").click()
        result = client.result(goal.get_result_async()).result
    assert result.code == ExecuteTask.Result.ROBOT_NOT_ENABLED, result.message
    from_outline = np.abs(cv2.imdecode(view, cv2.IMREAD_COLOR_RGB) - np.array(COLOURS[0])).max(-1)
    assert (from_outline < 60).sum() > 100


def test_an_operator_takes_over_and_the_correction_becomes_an_episode(client, project, robot):
    jog = client.node.create_publisher(Joy, names.JOG, 1)
    client.until(jog.get_subscription_count)

    def lift(seconds):
        client.keep(seconds, lambda: jog.publish(Joy(axes=[0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0])))

    client.reset("place")
    goal = client.send(subtasks=["place"])
    client.until(lambda: client.feedback)
    lift(0.2)  # before the pause, the keys count for nothing
    assert client.call(TakeOver, names.TAKE_OVER, pause=True).code == 0
    client.assert_holds()
    before = client.watch(1)[0]
    lift(0.8)
    rise = np.diff(
        [Kinematics(robot).tool_pose(q).position[2] for q in (before, client.watch(1)[0])]
    )
    assert 0.02 < rise < 0.09
    assert client.call(TakeOver, names.TAKE_OVER, pause=False).code == 0
    lift(0.3)
    result = client.result(goal.get_result_async()).result
    assert result.code == 0 and "took over in place" in result.message

    client.until(lambda: client.recorder.takes_ended)
    (episode,) = project.folder.episodes("place")
    shutil.copytree(episode, episode.with_name("copy"))
    data = DatasetSource(
        project.folder, "place", robot, [], Canvas(16, 16), load_preset("cpu").timing
    ).load()
    assert len(data) > 60 and not data.is_start.any()


def test_no_node_has_loaded_torch_a_segmenter_or_the_hand_tracker(client):
    """transformers brings the compiled library of tokenizers with it."""
    processes = [psutil.Process(process.pid) for process in client.processes.values()]
    loaded = " ".join(part.path for process in processes for part in process.memory_maps())
    assert "onnxruntime" in loaded and "/tokenizers/" not in loaded and "/mediapipe/" not in loaded
    assert "libtorch" not in loaded or torch.cuda.is_available()


def test_every_socket_is_on_loopback(client):
    connections = [
        c for p in client.processes.values() for c in psutil.Process(p.pid).net_connections()
    ]
    assert {connection.laddr.ip for connection in connections} == {"127.0.0.1"}


def test_a_second_graph_in_the_same_domain_is_refused(client, skillweave, tmp_path):
    assert "ROS_DOMAIN_ID" in skillweave("demo", "--data", tmp_path, succeeds=False).stderr
