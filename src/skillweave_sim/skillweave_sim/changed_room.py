"""A room unlike that of the demonstrations: clutter, another table, and another light."""

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.robot_model import Shape

SHAPES = (Shape.mjGEOM_BOX, Shape.mjGEOM_CYLINDER, Shape.mjGEOM_SPHERE) * 2
AREA = ((0.25, -0.35), (0.68, 0.42))  # lowest and highest x and y, in metres
HALF_SIZES, CLEARANCE = (0.015, 0.03), 0.12  # m; the second from each of the task's objects


def add_distractors(spec: mujoco.MjSpec) -> None:
    """They touch nothing, so that only the pictures differ from the usual room."""
    for index, shape in enumerate(SHAPES):
        body = spec.worldbody.add_body(name=f"distractor{index}", mocap=True)
        body.add_geom(
            name=body.name, type=shape, size=[HALF_SIZES[1]] * 3, contype=0, conaffinity=0
        )


def redecorate(
    model: mujoco.MjModel, data: mujoco.MjData, objects: Floats, rng: np.random.Generator
) -> None:
    """`objects` are the positions (n, 3) that the distractors keep away from."""
    model.geom("table").rgba[:3] = rng.uniform(0.25, 0.75) + rng.uniform(-0.12, 0.12, 3)
    model.light_diffuse[0] = rng.uniform(0.25, 0.7) + rng.uniform(-0.08, 0.08, 3)
    direction = np.append(rng.uniform(-0.8, 0.8, 2), -1)
    model.light_dir[0] = direction / np.linalg.norm(direction)
    for index in range(len(SHAPES)):
        place = rng.uniform(*AREA)
        while np.linalg.norm(objects[:, :2] - place, axis=1).min() < CLEARANCE:
            place = rng.uniform(*AREA)
        shape = model.geom(f"distractor{index}")
        shape.size[:], shape.rgba[:3] = rng.uniform(*HALF_SIZES), rng.random(3)
        data.mocap_pos[model.body_mocapid[shape.bodyid[0]]] = (*place, shape.size[0])
