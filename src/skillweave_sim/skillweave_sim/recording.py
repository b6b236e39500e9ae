"""Scripted demonstrations as episodes, and their true masks afterwards."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skillweave_core.bags import open_bag
from skillweave_core.episode import BAG_MESSAGES, deserialise
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.masks import LabelledImage
from skillweave_core.messages import (
    COMPRESSED_IMAGE,
    TRUE_STATE_TOPIC,
    Message,
    MessageBuilder,
    seconds,
)
from skillweave_core.task import Subtask
from skillweave_sim.cameras import Cameras
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.teacher import Teacher
from skillweave_sim.twin import Twin

MAX_ATTEMPTS = 10


class _FumbledError(Exception):
    """The demonstrator failed, and does the take again."""


def record_demonstration(
    twin: Twin, cameras: Cameras, subtask: Subtask, rng: np.random.Generator, path: Path
) -> None:
    """Write the first successful take as an episode."""
    for _ in range(MAX_ATTEMPTS):
        try:
            return _record_take(twin, cameras, subtask, rng, path)
        except _FumbledError:
            continue
    raise SkillWeaveError(
        f"The scripted demonstrator failed {subtask.name} {MAX_ATTEMPTS} times in a row. "
        "Check its modality and time limit, and the robot file's limits."
    )


def _record_take(
    twin: Twin, cameras: Cameras, subtask: Subtask, rng: np.random.Generator, path: Path
) -> None:
    robot = twin.robot
    clock_offset = time.time() - twin.time
    with writing_episode(path, {"modality": subtask.modality}) as episode:
        for _ in demonstrate(twin, subtask, rng):
            stamp = clock_offset + twin.time
            tool = twin.scene.kinematics.tool_pose(twin.joints)
            messages = {
                **BAG_MESSAGES.robot_state(robot, stamp, twin.joints, twin.commands, tool),
                **_pictures(twin, cameras, stamp),
                TRUE_STATE_TOPIC: true_state(BAG_MESSAGES, twin, stamp),
            }
            for topic, message in messages.items():
                episode.write_message(topic, stamp, message)
        if not twin.scene.succeeded(subtask.name):
            raise _FumbledError


def _pictures(twin: Twin, cameras: Cameras, stamp: float) -> dict[str, Message]:
    """By topic. The lab's are stored as they leave the camera, which is a tenth of the size."""
    if twin.lab is None:
        return BAG_MESSAGES.camera_images(twin.robot, stamp, cameras.images())
    return {
        topic: BAG_MESSAGES.message_class(COMPRESSED_IMAGE)(
            header=BAG_MESSAGES.header(stamp, camera),
            format="rgb8; jpeg compressed bgr8",
            data=cameras.jpeg(camera),
        )
        for camera, topic in twin.robot.cameras.items()
    }


def true_state(messages: MessageBuilder, twin: Twin, stamp: float) -> Message:
    """That which the pictures with this stamp show."""
    teacher = [] if twin.teacher is None else [str(twin.teacher.seed)]
    return messages.joint_state(stamp, teacher, twin.pictured)


def true_masks(
    twin: Twin, cameras: Cameras, episode: Path, objects: list[str]
) -> Iterator[LabelledImage]:
    """Draw each image of a recorded episode again, as a segmentation."""
    camera_of = {topic: camera for camera, topic in twin.robot.cameras.items()}
    states, shots = [], defaultdict[float, dict[str, str]](dict)
    with open_bag(episode) as bag:
        for record in bag.records([TRUE_STATE_TOPIC, *camera_of]):
            message = deserialise(record)
            if record.topic == TRUE_STATE_TOPIC:
                states.append(message)
            else:
                # The robot file may have given the topic to another camera since.
                header = message.header
                shots[seconds(header.stamp)][camera_of[record.topic]] = header.frame_id
    takers = {taker for shot in shots.values() for taker in shot.values()}
    is_this_scene = bool(states) and len(states[0].position) == len(twin.snapshot())
    if not is_this_scene or not takers <= set(twin.robot.cameras):
        raise SkillWeaveError(f"{episode} is not of this scene in the twin. Label it with SAM.")
    stamps = np.array([seconds(state.header.stamp) for state in states])
    for stamp in sorted(shots):
        # A take may begin or end between an image and its state.
        state = states[min(int(np.searchsorted(stamps, stamp)), len(states) - 1)]
        twin.restore(state.position)
        twin.teacher = Teacher(twin.scene.guided_links, int(state.name[0])) if state.name else None
        masks = cameras.masks(objects)
        yield from ((camera, stamp, masks[taker]) for camera, taker in sorted(shots[stamp].items()))
