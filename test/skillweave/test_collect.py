"""Demonstrations by a person's devices, through the graph and the emulators, to bags that train."""

import os
import socket
from contextlib import closing, contextmanager
from ctypes.util import find_library
from dataclasses import replace

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import Point, Pose, PoseArray
from sensor_msgs.msg import CameraInfo, Joy
from skillweave_msgs.msg import RobotStatus, TeleopStatus
from skillweave_msgs.srv import InjectFault

from fake_devices import button_report, cap_report, landmarks
from graph_client import client_of
from paths import DATA, SUPPORT
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices, collection_graph
from skillweave.labelling import Labeller
from skillweave.project import Project, find_config, load_preset
from skillweave_collect.teleop.retargeting import Calibration, human_angles
from skillweave_core.bags import open_bag
from skillweave_core.episode import deserialise, read_frames
from skillweave_core.frames import FrameAssembler
from skillweave_core.kinematics import Kinematics
from skillweave_core.masks import EpisodeMasks
from skillweave_core.messages import seconds
from skillweave_core.ros import names
from skillweave_core.ros.conversions import message_class
from skillweave_core.stamps import bridged_gap
from skillweave_policy.canvas import Canvas
from skillweave_policy.inputs import stack_views, tool_features
from skillweave_policy.skills import SkillRecord
from skillweave_policy.training.dataset import DatasetSource
from skillweave_policy.training.task import TaskTrainer

pytestmark = pytest.mark.realtime

TINY = load_preset(str(DATA / "tiny.yaml"))


def new_project(folder, subtask, modality):
    (folder / "task.yaml").write_text(
        "{name: mine, robot: xarm7_leap, scene: nut, "
        f"subtasks: [{{name: {subtask}, modality: {modality}, object: nut}}]}}"
    )
    return Project.open(str(folder / "task.yaml"), folder)


def graph(project, devices):
    backend = Backend("emulated", str(DATA / "full_speed.yaml"))
    teleop = project.task_file.with_name("teleop.yaml")
    teleop.write_text(
        find_config("teleop", "default").read_text().replace("heading: null", "heading: 0")
    )
    devices = replace(devices, teleop_file=str(teleop))
    return collection_graph(project, backend, project.subtasks(None), None, devices, 2)


@contextmanager
def take(client, ready_state):
    """Waits for the scene to be set, records what the block does, and waits for the next reset."""
    client.until(lambda: client.recorder and client.status.state == ready_state)
    client.keep(1)
    client.until(lambda: client.status.state == ready_state and client.record("START").code == 0)
    yield
    reply = client.record("SAVE")
    assert reply.code == reply.OK, reply.message
    client.until(lambda: client.status.state != ready_state)


def train(project):
    Labeller(project).run()
    trainer = TaskTrainer(project.task, project.robot, project.folder, TINY, seed=0)
    trainer.train(project.task.subtasks)
    record = SkillRecord.load(project.folder.policies / project.task.subtasks[0].name)
    assert len(record.start_states) == 2


@pytest.fixture(scope="module")
def teleoperated(tmp_path_factory):
    """The project, and the frames that another node assembled from the live topics."""
    project = new_project(folder := tmp_path_factory.mktemp("teleop"), "reach", "teleop")
    if not find_library("hidapi-hidraw"):
        pytest.skip("It needs libhidapi-hidraw0.")
    robot, live, teleop = project.robot, [], []
    poses = {
        "flat": human_angles(landmarks(0), "right"),
        "fist": human_angles(landmarks(1), "right"),
    }
    project.folder.root.mkdir()
    project.folder.hand_calibration.write_text(Calibration(**poses).model_dump_json())
    nodes = [
        replace(node, module="fake_devices", arguments=(str(folder / "usb"),))
        if node.name == "spacemouse"
        else node
        for node in graph(project, Devices(wrist="spacemouse"))
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(SUPPORT), prepend=os.pathsep)
        usb = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        with closing(usb), client_of(robot, nodes) as client:
            assembler, node = FrameAssembler(robot), client.node
            for topic, kind in assembler.topic_types.items():
                node.create_subscription(
                    message_class(kind),
                    topic,
                    lambda message, topic=topic: live.extend(assembler.add(topic, message)),
                    500,  # reliable, as the recorder's is
                )
            node.create_subscription(TeleopStatus, names.TELEOP_STATUS, teleop.append, 1)
            hand = node.create_publisher(PoseArray, names.HAND_LANDMARKS, 1)
            points = [Pose(position=Point(x=x, y=y, z=z)) for x, y, z in landmarks(0.6)]

            calibration = node.create_publisher(CameraInfo, "/camera/wrist/camera_info", 1)

            def demonstrate():
                calibration.publish(CameraInfo(width=640))
                usb.send(cap_report(right=350))
                hand.publish(PoseArray(poses=points))

            client.until((folder / "usb").exists)
            usb.connect(str(folder / "usb"))
            for _ in range(2):
                with take(client, RobotStatus.ENABLED):
                    client.until(lambda: teleop and not teleop[-1].message)
                    usb.send(button_report(1)), usb.send(button_report(0))
                    client.until(lambda: teleop[-1].engaged)
                    client.keep(1.2, demonstrate)
                    usb.send(cap_report())
                    client.keep(0.5)
            processes = [psutil.Process(process.pid) for process in client.processes.values()]
            addresses = {c.laddr.ip for process in processes for c in process.net_connections()}
            assert all(address.startswith("127.") for address in addresses)
    return project, live


def test_a_spacemouse_and_a_tracked_hand_make_bags_that_train(teleoperated):
    project, _ = teleoperated
    robot, kinematics = project.robot, Kinematics(project.robot)
    for episode in project.episodes():
        first, *_, last = read_frames(episode, robot)
        start, end = (kinematics.tool_pose(frame.joints).position for frame in (first, last))
        forward, left, up = end - start
        assert left < -0.05 and max(abs(forward), abs(up)) < 0.015
        assert last.joints[robot.joint_names.index("mf_mcp")] == pytest.approx(0.96, abs=0.1)
    train(project)


def test_a_drivers_calibration_is_recorded(teleoperated):
    with open_bag(teleoperated[0].folder.episode("reach", 0)) as bag:
        assert deserialise(next(bag.records(["/camera/wrist/camera_info"]))).width == 640


def frames_in_pauses_of_the_commands(project):
    robot = project.robot
    for path in project.episodes():
        with open_bag(path) as bag:
            records = bag.records([robot.topics.joint_commands])
            stamps = np.array([seconds(deserialise(record).header.stamp) for record in records])
        is_pause = np.array([False, *(np.diff(stamps) > bridged_gap(robot)), False])
        yield from (f for f in read_frames(path, robot) if is_pause[stamps.searchsorted(f.stamp)])


def test_a_bag_and_the_live_topics_give_the_model_identical_inputs(teleoperated):
    project, live = teleoperated
    robot, kinematics = project.robot, Kinematics(project.robot)
    data = DatasetSource(project.folder, "reach", robot, [], Canvas(32, 32), TINY.timing).load()
    # Where a busy host paused the commands, a live frame is dropped, while a bag holds them.
    from_topics = {
        (
            stack_views(frame.images, list(robot.cameras), Canvas(32, 32)).tobytes(),
            frame.joints.astype(np.float32).tobytes(),
            tool_features(kinematics, frame.joints).astype(np.float32).tobytes(),
        )
        for frame in [*live, *frames_in_pauses_of_the_commands(project)]
    }
    rows = zip(data.images[:], data.joints, data.tool, strict=True)
    assert len(data) > 50
    assert {tuple(column.tobytes() for column in row) for row in rows} <= from_topics


def test_guiding_by_hand_makes_bags_that_keep_the_grip_force_and_train(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT), prepend=os.pathsep)
    project = new_project(tmp_path, "place", "kinesthetic")
    robot = project.robot
    nodes = [
        replace(node, module="one_scene") if node.name == "scene_setter" else node
        for node in graph(project, Devices())
    ]
    with client_of(robot, nodes) as client:
        jog = client.node.create_publisher(Joy, names.JOG, 1)
        for _ in range(2):
            with take(client, RobotStatus.GUIDED):
                client.keep(1, lambda: jog.publish(Joy(axes=[0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0])))
                client.keep(0.5)

        client.until(
            lambda: client.status.state == RobotStatus.GUIDED and client.record("START").code == 0
        )
        client.call(InjectFault, names.INJECT_FAULT, fault="emergency_stop")
        client.until(lambda: client.recorder.takes_ended == 3)
        assert "emergency stop" in client.recorder.message and client.recorder.count == 2

    train(project)
    for episode in project.episodes():
        first, *_, last = read_frames(episode, robot)
        start, end = (Kinematics(robot).tool_pose(f.commands).position for f in (first, last))
        assert (end - start)[1] > 0.05
        np.testing.assert_allclose(last.commands[robot.arm_slice], last.joints[:7], atol=0.01)
        assert (last.commands - last.joints)[robot.joint_names.index("th_mcp")] > 0.03
        masks = EpisodeMasks(project.folder.masks(episode))
        assert masks.at("wrist", last.image_stamps["wrist"], "nut").any()
