"""Where the objects and the robot start, and when each sub-task has succeeded."""

from dataclasses import dataclass
from typing import ClassVar

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.operator import Grip
from skillweave_sim.scene import Scene, Start
from skillweave_sim.scenes.nut import objects as parts
from skillweave_sim.scenes.nut import poses

# Lowest and highest x and y, in metres.
BOLT_AREA = ((0.37, -0.16), (0.52, -0.01))
CONTAINER_AREA = ((0.35, 0.13), (0.5, 0.28))
# The hand is over the nut when the pinch point is this near its axis and this far above it.
OVER_RADIUS, OVER_HEIGHT = 0.02, (0.0, 0.07)


@dataclass(frozen=True)
class Spread:
    """How much the starts vary. Metres and radians."""

    container_area: tuple[tuple[float, float], tuple[float, float]] = CONTAINER_AREA
    turns_to_free: tuple[float, float] = (1.0, 1.2)
    # The most by which the pinch point is off the nut, or off its carrying place above the bolt.
    offset: float = 0.018
    sag: float = 0.018  # the same, downwards, where the bolt's tip is
    hover: tuple[float, float] = (0.028, 0.06)
    # Standard deviations: of the hand's tilt, and of each joint of the open hand.
    tilt: tuple[float, float, float] = (0.025, 0.025, 0.05)
    open_fingers: float = 0.03
    shift: float = 0.6  # of a held nut towards either digit, in units of CLOSE


class NutScene(Scene):
    subtasks = ("reach", "unscrew", "place")
    objects = ("nut", "container")
    build = staticmethod(parts.add_objects)
    spread: ClassVar[Spread] = Spread()

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(robot, model, data)
        self.grip = Grip(self.kinematics, poses.PINCH_POINT)
        self._weld = model.equality("threaded").id
        self._turn = data.joint("turn").qpos  # 0 at the end of the thread, negative below it
        self._nut_pose = data.joint("nut").qpos
        self._bolt = data.mocap_pos[model.body("bolt").mocapid[0]]
        self.container = data.mocap_pos[model.body("container").mocapid[0]]

    @property
    def nut(self) -> Floats:
        """The nut's centre in the base frame."""
        return np.array(self._nut_pose[:3])

    @property
    def threaded(self) -> bool:
        return bool(self.data.eq_active[self._weld])

    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        self._bolt[:2] = rng.uniform(*BOLT_AREA)
        self.container[:2] = rng.uniform(*self.spread.container_area)
        if subtask == "place":
            return self._start_holding(rng)
        self._screw_on(turns=rng.uniform(*self.spread.turns_to_free))
        if subtask == "reach":
            point: Floats = rng.uniform((0.34, -0.1, 0.2), (0.46, 0.08, 0.27))
            fingers = np.array(self.robot.hand.home) + rng.normal(0, 0.06, len(poses.OPEN))
        else:
            aside, (lowest, highest) = self.spread.offset, self.spread.hover
            point = self.nut + rng.uniform((-aside, -aside, lowest), (aside, aside, highest))
            fingers = poses.OPEN + rng.normal(0, self.spread.open_fingers, len(poses.OPEN))
        joints = self._posed(point, fingers, rng)
        return Start(joints, joints)

    def update(self) -> None:
        if self._turn[0] >= 0:
            self.data.eq_active[self._weld] = False

    def succeeded(self, subtask: str) -> bool:
        if subtask == "reach":
            offset = self.grip.pose(self.joints)[:3] - self.nut
            in_line = np.linalg.norm(offset[:2]) < OVER_RADIUS
            return bool(in_line and OVER_HEIGHT[0] < offset[2] < OVER_HEIGHT[1])
        in_hand = self.touching("nut", self.robot.mount.link)
        if subtask == "unscrew":
            clear_of_bolt = self.nut[2] - parts.NUT_HEIGHT / 2 > parts.BOLT_TOP
            return bool(not self.threaded and clear_of_bolt and in_hand)
        offset = np.abs(self.nut - self.container)
        inside = offset[:2].max() < parts.CONTAINER_HALF_WIDTH
        return bool(inside and offset[2] < parts.CONTAINER_HEIGHT and not in_hand)

    def _screw_on(self, turns: float) -> None:
        self._turn[0] = -2 * np.pi * turns
        self.data.joint("rise").qpos[0] = -parts.PITCH * turns
        height = parts.THREAD_TOP + parts.NUT_HEIGHT / 2 - parts.PITCH * turns
        self._put_nut(self._bolt + (0, 0, height), yaw=self._turn[0])

    def _start_holding(self, rng: np.random.Generator) -> Start:
        self.data.eq_active[self._weld] = False
        most = self.spread.offset
        offset = rng.uniform((-most, -most, -self.spread.sag), most)
        above_bolt = self._bolt + (0, 0, poses.CARRY_HEIGHT) + offset
        # The nut may sit nearer to either digit, and the two may be a little askew.
        fingers = poses.PINCH + rng.normal(0, 0.02, len(poses.PINCH))
        shift, skew = rng.normal(0, self.spread.shift), rng.normal(0, 0.3)
        fingers += (-shift, shift) @ poses.CLOSE + skew * poses.SWING.sum(axis=0)
        joints = self._posed(above_bolt, fingers, rng)
        tips = self.kinematics.outer_points(joints)[[1, -1]]
        self._put_nut(
            tips.mean(axis=0) + (0, 0, rng.uniform(0.008, 0.018)), yaw=rng.normal(0, 0.15)
        )
        commands = joints.copy()
        commands[self.robot.hand_slice] += rng.uniform(1.2, 2.2) * poses.CLOSE.sum(axis=0)
        return Start(joints, commands)

    def _put_nut(self, position: Floats, yaw: float) -> None:
        self._nut_pose[:] = (*position, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))

    def _posed(self, point: Floats, fingers: Floats, rng: np.random.Generator) -> Floats:
        pose = np.append(point, rng.normal(0, self.spread.tilt))
        return self.grip.solve(np.append(self.robot.arm.home, fingers), pose, iterations=30)
