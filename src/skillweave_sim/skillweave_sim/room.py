"""What every scene shares: the table, walls, light and the two cameras."""

import mujoco
import numpy as np

from skillweave_core.robot import Robot
from skillweave_core.settings import Vector3
from skillweave_sim.robot_model import Shape


def add_room(spec: mujoco.MjSpec, robot: Robot) -> None:
    """All but the walls, which differ in the lab."""
    world = spec.worldbody
    world.add_geom(
        name="table",
        type=Shape.mjGEOM_BOX,
        pos=(0.35, 0, -0.05),
        size=(0.65, 0.8, 0.05),
        friction=(0.6, 0.005, 0),
        rgba=(0.62, 0.58, 0.52, 1),
    )
    world.add_light(
        pos=(0.8, 0.3, 1.5),
        dir=(-0.3, -0.2, -1),
        diffuse=(0.5, 0.5, 0.5),
        specular=(0, 0, 0),
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        castshadow=False,
    )
    spec.visual.headlight.ambient = (0.3, 0.3, 0.3)
    spec.visual.headlight.specular = (0, 0, 0)
    # Software rendering pays for every triangle and sample.
    spec.visual.quality.offsamples = 0
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 10, 6
    spec.visual.quality.numquads = 1
    spec.stat.extent = 1.0

    _add_camera(world, "external", eye=(0.98, 0.06, 0.33), focus=(0.44, 0.06, 0.1), fovy=60)
    # On a bracket beside the thumb, looking across the inside of the palm.
    palm = spec.body(robot.mount.link)
    _add_camera(palm, "wrist", eye=(-0.045, 0.115, -0.06), focus=(-0.045, 0, -0.15), fovy=85)


def add_plain_walls(spec: mujoco.MjSpec) -> None:
    for centre, half_sizes in (((-0.5, 0, 0), (0.01, 3, 2)), ((0, -0.9, 0), (3, 0.01, 2))):
        wall = spec.worldbody.add_geom(type=Shape.mjGEOM_BOX, pos=centre, size=half_sizes)
        wall.rgba, wall.contype, wall.conaffinity = (0.6, 0.68, 0.72, 1), 0, 0


def _add_camera(body: mujoco.MjsBody, name: str, eye: Vector3, focus: Vector3, fovy: float) -> None:
    forward = np.subtract(focus, eye)
    right = np.cross(forward, (0, 0, 1))
    body.add_camera(name=name, pos=eye, xyaxes=(*right, *np.cross(right, forward)), fovy=fovy)
