"""A plastic cube with a colour on each face. Metres and kilograms."""

import mujoco
import numpy as np

from skillweave_sim.robot_model import Shape

HALF_WIDTH, MASS = 0.03, 0.05
STICKER = 0.0002
# The faces towards +x, -x, +y, -y, +z and -z. Without colours, a quarter turn could not be seen.
COLOURS = (
    (0.1, 0.75, 0.2, 1),
    (0.1, 0.3, 0.95, 1),
    (0.95, 0.1, 0.1, 1),
    (0.95, 0.85, 0.1, 1),
    (0.1, 0.8, 0.85, 1),
    (0.85, 0.2, 0.85, 1),
)


def add_cube(spec: mujoco.MjSpec) -> None:
    cube = spec.worldbody.add_body(name="cube")
    cube.add_freejoint(name="cube")
    cube.add_geom(
        type=Shape.mjGEOM_BOX,
        size=[HALF_WIDTH] * 3,
        mass=MASS,
        friction=(0.3, 0.005, 0),
        solref=(0.005, 1),  # MuJoCo's default is too soft for so light a part
        group=3,  # not drawn: the stickers cover it
    )
    normals = [sign * axis for axis in np.eye(3) for sign in (1, -1)]
    for normal, colour in zip(normals, COLOURS, strict=True):
        cube.add_geom(
            type=Shape.mjGEOM_BOX,
            pos=(HALF_WIDTH - STICKER) * normal,
            size=np.where(normal, STICKER, HALF_WIDTH - STICKER),
            mass=0,
            contype=0,
            conaffinity=0,
            rgba=colour,
        )
