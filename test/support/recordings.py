"""Made-up streams whose every value tells its time, and bags of them in other people's layouts."""

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from skillweave_core.bags import Record
from skillweave_core.episode import BAG_MESSAGES, TYPES

EPOCH = 1.8e9


def picture(time, size=(16, 24)):
    return np.random.default_rng(round(600 * time)).integers(0, 256, (*size, 3), np.uint8)


def angles(robot, time):
    return robot.home + 0.2 * np.interp(time % 12, [0, 6, 12], [0, 6, 0]) * np.linspace(
        0.5, 1, len(robot.home)
    )


def streams(robot, seconds=1.0, start=0.0, camera_hz=30, joint_hz=30):
    """The topic, the time of receipt and the message, in order."""
    messages = []
    for time in start + np.arange(round(seconds * camera_hz)) / camera_hz:
        views = dict.fromkeys(robot.cameras, picture(time))
        images = BAG_MESSAGES.camera_images(robot, EPOCH + time, views)
        messages += [(topic, EPOCH + time, image) for topic, image in images.items()]
    for time in start + np.arange(round(seconds * joint_hz) + 1) / joint_hz:
        for topic, lead in ((robot.topics.joint_states, 0), (robot.topics.joint_commands, 0.05)):
            state = BAG_MESSAGES.joint_state(
                EPOCH + time, robot.joint_names, angles(robot, time + lead)
            )
            messages.append((topic, EPOCH + time, state))
    return sorted(messages, key=lambda message: message[1])


def records(messages):
    return [
        Record(topic, message.__msgtype__, time, TYPES.serialize_cdr(message, message.__msgtype__))
        for topic, time, message in messages
    ]


def write_bag(path, messages, storage="MCAP", compression=None):
    bag = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    if compression:
        bag.set_compression(*compression)
    with bag:
        connections = {}
        for topic, kind, time, data in records(messages):
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=TYPES)
            bag.write(connections[topic], round(time * 1e9), data)
    return path


def write_video(path, frames):
    """The top is red, with a green channel that counts the frames. The rest is a busy scene."""
    scene = np.kron(np.random.default_rng(0).choice([0, 255], (16, 32, 1)), np.ones((2, 2, 3)))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for index in range(frames):
        top = np.full((16, 64, 3), (0, 3 * index % 256, 250))
        writer.write(np.vstack([top, scene]).astype(np.uint8))
    writer.release()


def goal(robot, time):
    """Over four seconds the arm sweeps, and on the way the hand closes."""
    arm, hand = np.interp(time, [0.2, 3.8], [0, 0.6]), np.interp(time, [2, 2.6], [0, 0.7])
    return robot.home + robot.per_joint(arm, hand) * np.linspace(1, 0.8, len(robot.home))


def view(camera, time, size=(16, 24)):
    """Each camera has its own colours, lit from one corner, under noise that tells the time."""
    light = np.add.outer(np.linspace(0, 0.5, size[0]), np.linspace(0.1, 0.5, size[1]))
    colour = (200, 120, 30) if camera == "wrist" else (40, 90, 220)
    return (light[..., None] * colour).astype(np.uint8) + picture(time, size) // 16


def demonstration(robot, told=None, measured=None, seen=view, seconds=4, camera_hz=30):
    """As `streams`, from functions of the time. The joints trail their commands by 0.05 s."""
    told = told or (lambda time: goal(robot, time))
    measured = measured or (lambda time: told(time - 0.05))
    messages = []
    for time in np.arange(round(seconds * 30) + 1) / 30:
        states = BAG_MESSAGES.robot_state(robot, EPOCH + time, measured(time), told(time), None)
        messages += [(topic, EPOCH + time, state) for topic, state in states.items()]
    for time in np.arange(round(seconds * camera_hz) + 1) / camera_hz:
        views = {camera: seen(camera, time) for camera in robot.cameras}
        images = BAG_MESSAGES.camera_images(robot, EPOCH + time, views)
        messages += [(topic, EPOCH + time, image) for topic, image in images.items()]
    return sorted(messages, key=lambda message: message[1])
