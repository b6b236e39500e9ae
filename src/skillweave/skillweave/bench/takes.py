"""Labelled episodes of a real lab's size, made from a short one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from skillweave.bench.workload import first_subtask, run_on
from skillweave.project import Project
from skillweave_collect.labelled_frames import read_labelled_frames
from skillweave_collect.labelling.episodes import store_masks
from skillweave_collect.take import compressed
from skillweave_core.arrays import Floats, Pixels
from skillweave_core.bags import Record
from skillweave_core.episode import BAG_MESSAGES, TYPES, deserialise
from skillweave_core.episode_writer import writing_episode
from skillweave_core.frames import Frame
from skillweave_core.kinematics import Kinematics
from skillweave_core.mask_record import Recipe, Segmenter
from skillweave_core.masks import LabelledImage
from skillweave_core.messages import IMAGE, Message
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_hw.device import ARM_PERIOD, HAND_PERIOD
from skillweave_sim.lab.sensor import NOISE

CAMERA_SIZE, EPISODE_S = (640, 480), 20
FIRST_STAMP = 1.8e9
Stamped = tuple[float, str, Message]


def lab_task(data: Path, *lengths_s: float) -> Project:
    """nut_lab's first sub-task, with an episode of each of these lengths."""
    project = first_subtask(Project.open("nut_lab", data), data)
    source = Project.open(str(project.task_file), data / "source")
    run_on(source, "collect", "--demonstrations=2")
    run_on(source, "label")
    frames = list(read_labelled_frames(source, source.episodes()[0]))
    for index, seconds in enumerate(lengths_s):
        path = project.folder.episode(project.task.subtasks[0].name, index)
        _write_take(project, path, frames, seconds)
    return project


def repeat_episode(project: Project, count: int) -> None:
    """Link its only episode, until there are so many."""
    folder, (original,) = project.folder, project.episodes()
    for index in range(1, count):
        copy = folder.episode(original.parent.name, index)
        shutil.copytree(original, copy, copy_function=os.link)
        os.link(folder.masks(original), folder.masks(copy))


def _write_take(project: Project, path: Path, frames: Sequence[Frame], seconds: float) -> None:
    """These labelled frames, played to and fro, as the recorder stores a real robot's streams."""
    robot, rng = project.robot, np.random.default_rng(0)
    stamps = FIRST_STAMP + np.arange(0, seconds, robot.period)
    order = cycle([*range(len(frames)), *range(len(frames) - 2, 0, -1)])
    shown = [index for index, _ in zip(order, stamps, strict=False)]
    pictures = [{t: _stored(t, f.images[c], rng) for c, t in robot.cameras.items()} for f in frames]
    messages = list(_joint_messages(robot, stamps, [frames[index] for index in shown]))
    for stamp, index in zip(stamps, shown, strict=True):
        messages += [(stamp, *stored) for stored in pictures[index].values()]
    with writing_episode(path, {"modality": "teleop"}) as writer:
        for stamp, topic, message in sorted(messages, key=lambda stamped: stamped[0]):
            message.header.stamp = BAG_MESSAGES.time(stamp)
            writer.write_message(topic, stamp, message)

    def labelled() -> Iterator[LabelledImage]:
        for stamp, index in zip(stamps, shown, strict=True):
            for camera in robot.cameras:
                masks = [frames[index].masks[name][camera] for name in project.task.objects]
                yield camera, stamp, np.array([cv2.resize(m, CAMERA_SIZE) > 127 for m in masks])

    store_masks(project, path, labelled(), Recipe(segmenter=Segmenter.IMPORTED))


def _stored(topic: str, picture: Pixels, rng: np.random.Generator) -> tuple[str, Message]:
    """A picture that has to be enlarged gets a camera's noise again, or it would pack too well."""
    if picture.shape[1::-1] != CAMERA_SIZE:
        large = cv2.resize(picture, CAMERA_SIZE, interpolation=cv2.INTER_CUBIC)
        noise = NOISE * rng.standard_normal(large.shape, np.float32)
        picture = (large + noise).clip(0, 255).astype(np.uint8)
    image = BAG_MESSAGES.image(BAG_MESSAGES.header(FIRST_STAMP), picture)
    record = compressed(Record(topic, IMAGE, FIRST_STAMP, TYPES.serialize_cdr(image, IMAGE)))
    return record.topic, deserialise(record)


def _joint_messages(robot: Robot, stamps: Floats, frames: list[Frame]) -> Iterator[Stamped]:
    """At the bridge's rates."""
    joints = JointTargets(stamps, np.array([frame.joints for frame in frames]))
    commands = JointTargets(stamps, np.array([frame.commands for frame in frames]))
    states, kinematics = robot.topics.joint_states, Kinematics(robot)
    for topic, period, names, path, part in (
        (states, ARM_PERIOD, robot.arm.names, joints, robot.arm_slice),
        (states, HAND_PERIOD, robot.hand.names, joints, robot.hand_slice),
        (robot.topics.joint_commands, 2 * ARM_PERIOD, robot.joint_names, commands, slice(None)),
    ):
        for stamp in np.arange(stamps[0], stamps[-1], period):
            yield stamp, topic, BAG_MESSAGES.joint_state(stamp, names, path.at(stamp)[part])
    for stamp in np.arange(stamps[0], stamps[-1], ARM_PERIOD):
        header, tool = BAG_MESSAGES.header(stamp), kinematics.tool_pose(joints.at(stamp))
        yield stamp, robot.topics.tool_pose, BAG_MESSAGES.pose(header, tool)
