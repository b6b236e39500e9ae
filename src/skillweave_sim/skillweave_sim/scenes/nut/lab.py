"""The nut task in the lab: a nut of the bolt's colour, looser starts and a stricter goal."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.robot import Robot
from skillweave_sim.robot_model import STEEL
from skillweave_sim.scene import Start
from skillweave_sim.scenes.nut import objects as parts
from skillweave_sim.scenes.nut.poses import CLOSE
from skillweave_sim.scenes.nut.scene import NutScene, Spread

RESTING_SPEED = 0.03  # m/s
PINCH_WIDTH = 0.065  # m between the fingertips' ends when both pads are on the nut
CLOSE_TRAVEL = 0.01  # m that a fingertip moves for a unit of CLOSE


class NutLabScene(NutScene):
    is_lab = True
    pushed = "bolt"
    spread = Spread(
        # Wide beside the container itself, or a nut dropped blindly would often land in it.
        container_area=((0.27, 0.13), (0.51, 0.34)),
        turns_to_free=(0.8, 1.2),
        offset=0.025,
        sag=0.012,
        hover=(0.028, 0.07),
        tilt=(0.05, 0.05, 0.1),
        open_fingers=0.06,
        shift=0.9,
    )

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(robot, model, data)
        self._container_quat = data.mocap_quat[model.body("container").mocapid[0]]
        self._was_lifted_off = False

    @staticmethod
    def build(spec: mujoco.MjSpec) -> None:
        parts.add_objects(spec)
        for geom in spec.body("nut").geoms:
            geom.rgba = STEEL

    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        self._was_lifted_off = False
        yaw = rng.uniform(-np.pi / 4, np.pi / 4)
        self._container_quat[:] = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
        return super().reset(subtask, rng)

    def _start_holding(self, rng: np.random.Generator) -> Start:
        """Close any gap to the nut, which would fall before fingers with play caught it."""
        start = super()._start_holding(rng)
        index, thumb = self.kinematics.outer_points(start.joints)[[1, -1]]
        gap = max(0.0, float(np.linalg.norm(index - thumb)) - PINCH_WIDTH)
        closing = np.zeros_like(start.joints)
        closing[self.robot.hand_slice] = gap / 2 / CLOSE_TRAVEL * CLOSE.sum(axis=0)
        return Start(start.joints + closing, start.commands + closing)

    def update(self) -> None:
        super().update()
        if not (self.threaded or self._was_lifted_off):
            self._was_lifted_off = self.succeeded("unscrew")

    def succeeded(self, subtask: str) -> bool:
        if subtask != "place":
            return super().succeeded(subtask)
        turned = Rotation.from_quat(np.roll(self._container_quat, -1))
        offset = np.abs(turned.inv().apply(self.nut - self.container))
        inside = offset[:2].max() < parts.CONTAINER_HALF_WIDTH
        lies = offset[2] < parts.CONTAINER_HEIGHT and self.touching("nut", "container")
        rests = np.linalg.norm(self.data.joint("nut").qvel[:3]) < RESTING_SPEED
        released = not self.touching("nut", self.robot.mount.link)
        return bool(self._was_lifted_off and inside and lies and rests and released)
