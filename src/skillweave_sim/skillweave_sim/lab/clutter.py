"""Things left lying on the table, in the colours of the task's objects. They touch nothing."""

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.robot_model import STEEL, Shape

# Each kind's least and greatest sizes in MuJoCo's terms, in metres.
KINDS = (
    (Shape.mjGEOM_ELLIPSOID, (0.02, 0.015, 0.012), (0.045, 0.03, 0.03)),  # a mouse
    (Shape.mjGEOM_BOX, (0.035, 0.012, 0.005), (0.06, 0.03, 0.014)),  # a slab
    (Shape.mjGEOM_CYLINDER, (0.018, 0.005, 0), (0.035, 0.014, 0)),  # a disc
    (Shape.mjGEOM_CAPSULE, (0.006, 0.03, 0), (0.013, 0.055, 0)),  # a pen, lying down
) * 2
AREA = ((0.1, -0.42), (0.74, 0.52))  # lowest and highest x and y, in metres
CLEARANCE = 0.12  # m, from its edge to each straight way between the hand and the objects
TINT = 0.06  # by how much each channel may differ from the object's
TRIES = 200


def add_clutter(spec: mujoco.MjSpec) -> None:
    for index, (shape, _, size) in enumerate(KINDS):
        body = spec.worldbody.add_body(name=f"clutter{index}", mocap=True)
        axis = (1, 0, 0) if shape == Shape.mjGEOM_CAPSULE else (0, 0, 1)
        body.add_geom(name=body.name, type=shape, size=size, zaxis=axis, contype=0, conaffinity=0)


class Clutter:
    """`scene_bodies` are the names of the bodies whose colours it takes and which it avoids."""

    def __init__(self, model: mujoco.MjModel, robot: Robot, scene_bodies: list[str]) -> None:
        self._model = model
        self._shapes = [model.geom(f"clutter{index}") for index in range(len(KINDS))]
        bodies = [model.body(name).id for name in scene_bodies]
        self._avoided = [model.body(robot.mount.link).id, *bodies]
        is_drawn = mujoco.MjvOption().geomgroup[model.geom_group] > 0
        of_scene = np.isin(model.body_rootid[model.geom_bodyid], bodies)
        colours = np.vstack([model.geom_rgba[of_scene & is_drawn], STEEL])
        self._colours = np.unique(colours[:, :3].round(3), axis=0)

    def restyle(self, rng: np.random.Generator) -> None:
        """Draw each thing's size and colour."""
        colours = rng.permutation(np.resize(rng.permutation(self._colours), (len(KINDS), 3)))
        for shape, colour, (_, least, greatest) in zip(self._shapes, colours, KINDS, strict=True):
            shape.size[:] = rng.uniform(least, greatest)
            shape.rgba[:3] = (colour + rng.uniform(-TINT, TINT, 3)).clip(0, 1)

    def scatter(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        """Lay the things out, clear of one another and of where the robot will work."""
        busy = data.xpos[self._avoided, :2]
        shares = np.linspace(0, 1, 9)[:, None, None, None]
        ways = (busy + shares * (busy[:, None] - busy)).reshape(-1, 2)
        places = rng.uniform(*AREA, (TRIES, 2))
        room = np.linalg.norm(places[:, None] - ways, axis=2).min(axis=1) - CLEARANCE
        for shape in self._shapes:
            radius, height = _footprint(shape.type[0], shape.size)
            # The first place that has room enough, or else the roomiest.
            place, yaw = places[np.minimum(room, radius).argmax()], rng.uniform(0, np.pi)
            room = np.minimum(room, np.linalg.norm(places - place, axis=1) - radius)
            mocap = self._model.body_mocapid[shape.bodyid[0]]
            data.mocap_pos[mocap] = (*place, height)
            data.mocap_quat[mocap] = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))


def _footprint(shape: int, size: Floats) -> tuple[float, float]:
    """The radius that a thing covers on the table, and the height of its centre."""
    if shape == Shape.mjGEOM_CAPSULE:
        return size[0] + size[1], size[0]
    if shape == Shape.mjGEOM_CYLINDER:
        return size[0], size[1]
    return np.hypot(size[0], size[1]), size[2]
