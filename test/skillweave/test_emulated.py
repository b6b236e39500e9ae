"""The whole graph on the real bridge, with the emulators failing in mid-task."""

from pathlib import Path

import numpy as np
import psutil
import pytest
from sensor_msgs.msg import JointState
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import RobotStatus
from skillweave_msgs.srv import CommandRobot, InjectFault, JudgeSubtask, ResetTwin

from faults import Saboteur
from graph_client import client_of
from paths import DATA
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave_core.ros import names
from skillweave_sim.emulators.plant import open_plant

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def nodes(project, bundled):
    return execution_graph(
        project, bundled, Backend("emulated", str(DATA / "full_speed.yaml")), 0, None
    )


@pytest.fixture(scope="module")
def client(project, nodes):
    with client_of(project.robot, nodes) as client:
        client.until(client.action.server_is_ready, timeout_s=120)
        yield client


def inject(client, fault):
    assert client.call(InjectFault, names.INJECT_FAULT, fault=fault).code == 0


def begin(client, subtask):
    inject(client, "none")
    client.command("stop", "reset", "enable", "stop", "reset")
    client.call(ResetTwin, names.RESET_TWIN, subtask=subtask, seed=0)
    client.watch(15)
    client.command("enable")


def assert_stays_stopped(client):
    """The arm may settle by a hair once its brakes have it."""
    client.assert_holds(within=2e-3)
    assert client.status.state == RobotStatus.STOPPED
    reply = client.call(CommandRobot, names.COMMAND_ROBOT, command="enable")
    assert reply.code == reply.REFUSED


def test_nothing_moves_before_an_enable(client):
    client.command("stop", "reset")
    result = client.result(client.send().get_result_async()).result
    assert result.code == ExecuteTask.Result.ROBOT_NOT_ENABLED and "enable" in result.message


def test_a_policy_works_through_both_sdks(client):
    begin(client, "place")
    assert client.result(client.send(subtasks=["place"]).get_result_async()).result.code == 0
    assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="place").achieved


def test_switching_modes_and_stopping_keep_the_grip(client):
    begin(client, "place")
    for command in ("guide", "enable", "stop", "reset", "enable"):
        client.command(command)
        client.watch(20)
        assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="unscrew").achieved, command


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("link_lost", "link to the arm is lost"),
        ("collision", "C31: a collision"),
        ("emergency_stop", "emergency stop"),
        ("silent_motor", "motor 6 does not answer"),
        ("overload", "motor 6 shut down from overload"),
        ("corrupt_packets", "motor 6 sends corrupt"),
    ],
)
def test_a_device_fault_holds_the_robot_even_after_it_is_mended(client, fault, cause):
    begin(client, "unscrew")
    goal = client.start_unscrewing()
    inject(client, fault)
    assert cause in client.cause_of_stop()
    assert client.result(goal.get_result_async()).result.code != 0
    inject(client, "none")
    assert_stays_stopped(client)


def test_a_failed_read_is_not_published(client, robot):
    begin(client, "reach")
    inject(client, "corrupt_packets")
    client.cause_of_stop()
    heard = []
    listener = client.node.create_subscription(
        JointState, robot.topics.joint_states, heard.append, 5
    )
    client.until(lambda: len(heard) > 30)
    client.node.destroy_subscription(listener)
    assert {tuple(message.name) for message in heard} == {tuple(robot.arm.names)}


def test_a_frozen_camera_ends_the_task_for_good(client):
    begin(client, "unscrew")
    goal = client.start_unscrewing()
    inject(client, "frozen_camera")
    result = client.result(goal.get_result_async()).result
    assert result.code == ExecuteTask.Result.STALE_OBSERVATION
    assert "/camera/wrist/image_raw" in result.message
    inject(client, "none")
    client.assert_holds()


def test_a_nan_target_holds_the_robot(client, robot):
    begin(client, "unscrew")
    goal = client.start_unscrewing()
    for _ in range(3):
        client.send_target(robot, np.full(23, np.nan))
        client.watch(2)
    assert "NaN" in client.result(goal.get_result_async()).result.message
    assert_stays_stopped(client)


@pytest.mark.parametrize("how", ["frozen", "killed"])
def test_without_the_bridge_the_robot_holds_its_grip_and_stays_put(client, nodes, how):
    plant = open_plant(Path(nodes[0].parameters["plant"]))
    begin(client, "place")
    ending = client.send(subtasks=["place"]).get_result_async()
    client.until(lambda: len(client.feedback) >= 3)
    with getattr(Saboteur(client, nodes), how)("bridge"):
        client.keep(0.2)
        goals, client.status = plant["goals"].copy(), None
        assert "/joint_" in client.result(ending).result.message
    client.until(lambda: client.status and client.status.state != RobotStatus.ENABLED)
    assert how == "killed" or "stalled" in client.status.cause
    client.keep(0.5)
    np.testing.assert_allclose(plant["goals"], goals, atol=0.02)
    assert client.call(JudgeSubtask, names.JUDGE_SUBTASK, subtask="unscrew").achieved
    begin(client, "unscrew")
    client.result(client.start_unscrewing().cancel_goal_async())


def test_the_emulators_and_the_sdk_stay_on_loopback(client):
    processes = [psutil.Process(process.pid) for process in client.processes.values()]
    addresses = {c.laddr.ip for process in processes for c in process.net_connections()}
    assert addresses and all(address.startswith("127.") for address in addresses)


def test_the_bridge_shares_no_memory_whose_locks_a_dying_node_could_keep(client):
    def shares(name):
        maps = psutil.Process(client.processes[name].pid).memory_maps()
        return any("/dev/shm/fastrtps" in each.path for each in maps)

    assert shares("sequencer") and not shares("bridge")


def test_a_source_killed_in_mid_chunk_holds_the_robot(client, nodes):
    begin(client, "unscrew")
    client.start_unscrewing()
    client.until_a_new_chunk()
    with Saboteur(client, nodes).killed("sequencer", at_once=True):
        assert "command source fell silent" in client.cause_of_stop()
        assert_stays_stopped(client)
