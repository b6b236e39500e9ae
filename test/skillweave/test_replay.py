"""A bag played into the graph."""

import signal
import time

import numpy as np
import pytest

from graph_client import client_of
from recordings import EPOCH, angles, picture, streams, write_bag
from skillweave.graph.backends import Backend
from skillweave.graph.description import replay_graph
from skillweave_core.episode import BAG_MESSAGES
from skillweave_core.frames import FrameAssembler
from skillweave_core.ros.conversions import message_class
from skillweave_core.ros.node import sensor_qos

pytestmark = pytest.mark.realtime


@pytest.fixture
def bag(robot, tmp_path):
    """It also holds commands for some other robot."""
    foreign = [("/cmd_leap", EPOCH + 0.5, BAG_MESSAGES.joint_state(EPOCH, ["0"], np.ones(1)))]
    return write_bag(tmp_path / "bag", sorted(streams(robot, 3) + foreign, key=lambda m: m[1]))


def test_observations_come_again_with_fresh_stamps_and_no_commands(project, robot, bag):
    assembler, frames = FrameAssembler(robot), []
    nodes = replay_graph(project, bag, None, [], Backend(), move=False)
    with client_of(robot, nodes, has_robot=False) as client:
        for topic, kind in assembler.topic_types.items():
            client.node.create_subscription(
                message_class(kind),
                topic,
                lambda message, topic=topic: frames.extend(assembler.add(topic, message)),
                sensor_qos(100),
            )
        client.until(lambda: len(frames) > 10)
        assert client.node.count_publishers("/cmd_leap") == 0
        assert client.node.count_publishers(robot.topics.joint_targets) <= 1  # the client's own
        client.until(lambda: client.processes["player"].poll() == 0)
    assert abs(frames[-1].stamp - time.time()) < 60
    moments = np.arange(90) / 30
    moment = next(t for t in moments if np.array_equal(frames[-1].images["wrist"], picture(t)))
    np.testing.assert_allclose(frames[-1].joints, angles(robot, moment), atol=1e-5)


def test_when_asked_the_robot_goes_slowly_to_the_start_and_follows_the_commands(
    project, robot, bag
):
    nodes = replay_graph(project, bag, None, [], Backend(), move=True)
    with client_of(robot, nodes, has_robot=False) as client:
        client.processes["player"].send_signal(signal.SIGSTOP)  # until we can watch the robot
        client.until(lambda: client.status)
        client.processes["player"].send_signal(signal.SIGCONT)
        client.until(lambda: client.status.state == client.status.MOVING_TO_POSE)
        client.until(lambda: client.processes["player"].poll() is not None)
        assert client.processes["player"].returncode == 0
        np.testing.assert_allclose(client.watch(3)[-1], angles(robot, 89 / 30 + 0.05), atol=0.02)
        assert client.status.state == client.status.ENABLED


def test_no_robot_is_started_unless_it_is_to_move(skillweave, bag):
    assert "--move" in skillweave("replay", bag, "--backend", "emulated", succeeds=False).stderr
