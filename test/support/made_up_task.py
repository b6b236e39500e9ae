"""A task of two joints and two cameras, whose every picture and mask tells its camera and tick."""

import numpy as np

from skillweave_core.files import TaskFolder
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_core.task_data import TaskData

CAMERAS = {"top": "/top/image_raw", "side": "/side/image_raw"}


def made_up_task(root, cameras=CAMERAS, subtask="push", objects=("block",)):
    joints = [{"name": name, "range": [-1, 1]} for name in ("pan", "lift")]
    arm = {"max_speed": 2, "max_acceleration": 20, "home": [0, 0], "joints": joints}
    robot = Robot(name="pusher", rate_hz=10, cameras=cameras, arm=arm)
    subtasks = [{"name": subtask, "modality": "teleop", "object": objects}]
    task = Task(name="made_up", robot="robot.yaml", subtasks=subtasks)
    return TaskData(task, robot, TaskFolder(root / task.name))


def block(camera, tick):
    mask, row = np.zeros((24, 32), bool), 2 if camera == "top" else 14
    mask[row : row + 8, 2 + tick : 10 + tick] = True
    return mask


def steps(count, masks=True):
    made = []
    for tick in range(count):
        found = {camera: block(camera, tick) for camera in CAMERAS}
        images = {c: np.uint8([250, 90, 20]) * mask[..., None] for c, mask in found.items()}
        joints = np.array([0.02, -0.01]) * tick
        step = {"images": images, "joints": joints, "commands": joints + 0.005}
        made.append(step | ({"masks": {"block": found}} if masks else {}))
    return made
