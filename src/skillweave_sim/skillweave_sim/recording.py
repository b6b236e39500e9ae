"""Scripted demonstrations as episodes, and their true masks afterwards."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skillweave_core.episode import BAG_MESSAGES, read_messages, writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.masks import LabelledImage
from skillweave_core.messages import seconds
from skillweave_core.task import Subtask
from skillweave_sim.cameras import Cameras
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.teacher import Teacher
from skillweave_sim.twin import Twin

# A JointState: its positions are the twin's snapshot, and its name, if any, is the teacher's seed.
TRUE_STATE_TOPIC = "/twin/true_state"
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
    with writing_episode(path, subtask.modality) as write:
        for _ in demonstrate(twin, subtask, rng):
            stamp = clock_offset + twin.time
            tool = twin.scene.kinematics.tool_pose(twin.joints)
            teacher = [] if twin.teacher is None else [str(twin.teacher.seed)]
            messages = {
                **BAG_MESSAGES.robot_state(robot, stamp, twin.joints, twin.commands, tool),
                **BAG_MESSAGES.camera_images(robot, stamp, cameras.images()),
                TRUE_STATE_TOPIC: BAG_MESSAGES.joint_state(stamp, teacher, twin.snapshot()),
            }
            for topic, message in messages.items():
                write(topic, stamp, message)
        if not twin.scene.succeeded(subtask.name):
            raise _FumbledError


def true_masks(
    twin: Twin, cameras: Cameras, episode: Path, objects: list[str]
) -> Iterator[LabelledImage]:
    """Draw each moment of a recorded episode again, as a segmentation."""
    for _, state in read_messages(episode, [TRUE_STATE_TOPIC]):
        twin.restore(state.position)
        twin.teacher = Teacher(twin.scene.guided_links, int(state.name[0])) if state.name else None
        for camera, masks in cameras.masks(objects).items():
            yield camera, seconds(state.header.stamp), masks
