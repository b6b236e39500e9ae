"""What a shaken rollout changes, and no demonstration had."""

from dataclasses import dataclass

import mujoco
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.robot import Robot
from skillweave_sim.lab.textures import strange_wall

# The most by which each camera is shifted and turned, in metres and radians.
CAMERA_MOVES = {"external": (0.05, np.radians(8)), "wrist": (0.01, np.radians(6))}
BRIGHTNESS, COLOUR_CAST = (0.5, 1.4), (0.8, 1.2)  # gains: overall, and by channel
FINGER_ZERO = np.radians(3)


@dataclass(frozen=True)
class Shake:
    """`light` (3,) multiplies red, green and blue. `zeros` (joints,) are those of `Motors`.

    `camera_moves` holds, by camera, a shift in metres and a rotation vector in radians.
    """

    camera_moves: dict[str, tuple[Floats, Floats]]
    light: Floats
    zeros: Floats
    backdrop: Pixels

    @classmethod
    def draw(cls, robot: Robot, rng: np.random.Generator) -> "Shake":
        moves = {
            camera: (_up_to(shift, rng), _up_to(turn, rng))
            for camera, (shift, turn) in CAMERA_MOVES.items()
        }
        cast = rng.uniform(*COLOUR_CAST, 3)
        light = rng.uniform(*BRIGHTNESS) * cast / cast.mean()
        zeros = robot.per_joint(arm=0, hand=FINGER_ZERO) * rng.uniform(-1, 1, len(robot.home))
        return cls(moves, light, zeros, strange_wall(rng))

    def move_cameras(self, model: mujoco.MjModel, mounts: dict[str, Floats]) -> None:
        """`mounts` are the cameras' usual poses: (7,), a position and then a quaternion."""
        for name, (shift, turn) in self.camera_moves.items():
            camera = model.camera(name)
            camera.pos, camera.quat = mounts[name][:3] + shift, mounts[name][3:]
            mujoco.mju_quatIntegrate(camera.quat, turn, 1)


def _up_to(limit: float, rng: np.random.Generator) -> Floats:
    """A vector of any direction, whose length is uniform up to the limit."""
    direction = rng.normal(size=3)
    return np.asarray(rng.uniform(0, limit) * direction / np.linalg.norm(direction))
