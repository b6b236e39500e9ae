"""The lab's surfaces: a wooden table in a closed room. It is the same room in every take."""

import mujoco
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_sim.lab.textures import shelved_wall, worn_wood
from skillweave_sim.robot_model import Shape

BACKDROP = "backdrop"  # the texture of all but the table
TABLE_GROUP, BACKDROP_GROUP = 1, 2  # of geoms, so that cheaper drawings can leave them out
CENTRE, HALF_SIZES = np.array([0.6, 0.2, 0.5]), np.array([1.2, 1.2, 1.25])  # m
LIGHT_DIRECTION = (-0.35, -0.4, -1)


def furnish(spec: mujoco.MjSpec) -> None:
    """Texture the table, and put walls, a floor and a ceiling round it."""
    rng = np.random.default_rng(0)
    _add_material(spec, "wood", worn_wood(rng))
    # A wall that faces away from the lamp is still lit by the rest of the room.
    _add_material(spec, BACKDROP, shelved_wall(rng)).emission = 0.2
    table = spec.geom("table")
    table.material, table.rgba, table.group = "wood", (1, 1, 1, 1), TABLE_GROUP
    spec.lights[0].dir = LIGHT_DIRECTION
    for inward in (*np.eye(3), *-np.eye(3)):
        up = np.roll(inward, 1) if inward[2] else np.array([0, 0, 1])
        spec.worldbody.add_geom(
            type=Shape.mjGEOM_PLANE,
            pos=CENTRE - inward * HALF_SIZES,
            xyaxes=(*np.cross(up, inward), *up),
            size=[HALF_SIZES.max()] * 3,
            material=BACKDROP,
            group=BACKDROP_GROUP,
            contype=0,
            conaffinity=0,
        )


def _add_material(spec: mujoco.MjSpec, name: str, pixels: Pixels) -> mujoco.MjsMaterial:
    height, width, channels = pixels.shape
    texture = spec.add_texture(
        name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height
    )
    texture.nchannel, texture.data = channels, pixels.tobytes()
    material = spec.add_material(name=name, texrepeat=(1, 1))
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return material
