"""The running graph, as another ROS 2 node sees it."""

import signal
import time

import numpy as np
import psutil
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.srv import JudgeSubtask, PlanChunks, ResetTwin
from trajectory_msgs.msg import JointTrajectory

from skillweave.graph.description import execution_graph
from skillweave.graph.supervisor import running
from skillweave.rollout import Models, roll_out
from skillweave_core.ros import names
from skillweave_core.ros.conversions import targets_message
from skillweave_core.targets import JointTargets
from skillweave_policy.nodes.conversions import decision_from


class Client:
    def __init__(self, robot, processes):
        self.processes = processes
        self.node = rclpy.create_node("test_client")
        self.action = ActionClient(self.node, ExecuteTask, names.EXECUTE_TASK)
        self.targets = self.node.create_publisher(JointTrajectory, robot.topics.joint_targets, 1)
        self.commands, self.feedback = [], []
        self.node.create_subscription(
            JointState, robot.topics.joint_commands, lambda m: self.commands.append(m.position), 1
        )
        self.until(self.action.server_is_ready, timeout_s=120)

    def until(self, condition, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def result(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **fields):
        service = self.node.create_client(kind, name)
        self.until(service.service_is_ready)
        return self.result(service.call_async(kind.Request(**fields)))

    def watch(self, ticks):
        """The next commands that the twin publishes."""
        self.commands.clear()
        self.until(lambda: len(self.commands) >= ticks)
        return np.array(self.commands)

    def reset(self, subtask, seed=0):
        self.call(ResetTwin, names.RESET_TWIN, subtask=subtask, seed=seed)
        self.watch(20)

    def send(self, **fields):
        def note(message):
            self.feedback.append(decision_from(message.feedback.state))

        self.feedback = []
        return self.result(self.action.send_goal_async(ExecuteTask.Goal(**fields), note))

    def start_unscrewing(self):
        self.reset("unscrew")
        goal = self.send(subtasks=["unscrew"])
        self.until(lambda: len(self.feedback) >= 3)
        assert np.ptp(self.watch(10), axis=0).max() > 0.01
        return goal

    def assert_holds(self):
        assert np.ptp(self.watch(45)[15:], axis=0).max() == 0


@pytest.fixture(scope="module")
def client(project, bundled):
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with running(execution_graph(project, bundled, "sim", 0, rollouts=None)) as processes:
        client = Client(project.robot, processes)
        yield client
        client.node.destroy_node()
    rclpy.shutdown()


def test_the_graph_and_the_evaluation_agree(client, project, bundled, twin, cameras):
    client.reset("reach", seed=7)
    result = client.result(client.send(subtasks=["reach"], seed=7).get_result_async())
    assert (result.status, result.result.code) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="reach").achieved
    on_graph = client.watch(15)[-1]

    rollout = roll_out(twin, cameras, Models(project, bundled), project.task.subtasks[:1], True, 7)
    assert client.feedback[0].remaining_s == pytest.approx(
        rollout.decisions[0].remaining_s, abs=0.02
    )
    pinch_points = [twin.scene.grip.pose(joints)[:3] for joints in (on_graph, twin.commands)]
    np.testing.assert_allclose(*pinch_points, atol=0.012)


def test_one_goal_at_a_time_and_cancelling_holds_the_robot(client):
    goal = client.start_unscrewing()
    assert not client.send().accepted
    client.result(goal.cancel_goal_async())
    result = client.result(goal.get_result_async())
    assert result.status == GoalStatus.STATUS_CANCELED
    assert result.result.code == ExecuteTask.Result.CANCELLED
    client.assert_holds()


@pytest.mark.parametrize(
    ("node", "code", "named"),
    [
        ("mask_predictor", ExecuteTask.Result.STALE_OBSERVATION, "/masks/"),
        ("policy_unscrew", ExecuteTask.Result.POLICY_FAILED, "unscrew policy server"),
    ],
)
def test_a_frozen_node_stops_the_robot_and_is_named(client, node, code, named):
    goal = client.start_unscrewing()
    client.processes[node].send_signal(signal.SIGSTOP)
    try:
        result = client.result(goal.get_result_async()).result
    finally:
        client.processes[node].send_signal(signal.SIGCONT)
    assert result.code == code and named in result.message
    client.assert_holds()


def test_bad_requests_get_an_answer(client):
    result = client.result(client.send(subtasks=["juggle"]).get_result_async()).result
    assert result.code == ExecuteTask.Result.BAD_GOAL and "juggle" in result.message
    reply = client.call(PlanChunks, names.plan_service("reach"))
    assert reply.code == reply.FAILED and "joints" in reply.message
    reply = client.call(ResetTwin, names.RESET_TWIN, subtask="juggle")
    assert reply.code == reply.UNKNOWN_SUBTASK


def test_targets_from_any_node_pass_the_limiter(client, robot):
    client.reset("reach")
    client.until(lambda: client.targets.get_subscription_count())

    def send(position):
        now = time.time()
        targets = JointTargets(now + np.array([0.1, 1.0]), np.array([position, position]))
        client.targets.publish(targets_message(targets, robot.joint_names, now))

    before = client.watch(1)[0]
    send(np.full(23, np.nan))
    np.testing.assert_array_equal(client.watch(15)[-1], before)
    send(before + 3 * np.eye(23)[0])
    assert 0 < client.watch(30)[-1][0] - before[0] < 0.35


def test_every_socket_is_on_loopback(client):
    connections = [
        c for p in client.processes.values() for c in psutil.Process(p.pid).net_connections()
    ]
    assert {connection.laddr.ip for connection in connections} == {"127.0.0.1"}


def test_a_second_graph_in_the_same_domain_is_refused(client, skillweave, tmp_path):
    assert "ROS_DOMAIN_ID" in skillweave("demo", "--data", tmp_path, succeeds=False).stderr
