"""Where the objects and the robot start, and when each sub-task has succeeded."""

from typing import ClassVar

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.operator import Grip
from skillweave_sim.scene import Scene, Start
from skillweave_sim.scenes.kettle import objects as parts
from skillweave_sim.scenes.kettle import poses

# Lowest and highest coordinates, in metres.
TAP_AREA = ((0.35, 0.12), (0.5, 0.27))
# A policy is given the kettle's mask alone, and cannot find a tap that is placed independently.
BESIDE_TAP = ((-0.015, -0.135), (0.015, -0.105))
HAND_AREA = ((0.37, -0.34, 0.11), (0.48, -0.28, 0.18))
# The handle's offset from the grasp point, once the fingers have drawn it in.
HANDLE_IN_HAND = ((-0.018, 0, -0.016), (-0.005, 0.001, 0.008))
LEAN_IN_HAND = (-0.1, 0.01)  # rad, about the palm's normal
MAX_YAW = 0.2  # rad

UNDER_TAP_RADIUS = 0.04  # so that the water would fall inside the mouth
LIFTED, STANDING = 0.03, 0.003  # heights of the kettle's bottom
HELD_TILT, STANDING_TILT = 0.35, 0.05  # rad
AT_REST = 0.02  # m/s
OPEN_ENOUGH = 1.0  # rad, of the lid


class KettleScene(Scene):
    subtasks = ("position", "open_lid", "place")
    objects: ClassVar[tuple[str, ...]] = ("kettle",)
    guided_links = ("th_px", "th_ds")
    build = staticmethod(parts.add_objects)

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(robot, model, data)
        self.grip = Grip(self.kinematics, poses.GRASP_POINT)
        self.tap = data.mocap_pos[model.body("tap").mocapid[0]]
        self._latch = model.equality("latch").id
        self._kettle_pose = data.joint("kettle").qpos
        self._kettle_velocity = data.joint("kettle").qvel
        self._button = data.joint("button").qpos
        self._lid = data.joint("lid").qpos

    @property
    def kettle(self) -> Floats:
        """The middle of the kettle's bottom, in the base frame."""
        return np.array(self._kettle_pose[:3])

    @property
    def handle(self) -> Floats:
        """Where the hand takes the handle, in the base frame."""
        return np.asarray(self.kettle + self._rotation.apply(parts.HANDLE))

    @property
    def mouth(self) -> Floats:
        """The middle of the opening under the lid, in the base frame."""
        return np.asarray(self.kettle + self._rotation.apply((0, 0, parts.HEIGHT)))

    @property
    def latched(self) -> bool:
        return bool(self.data.eq_active[self._latch])

    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        self.tap[:2] = rng.uniform(*TAP_AREA)
        if subtask == "open_lid":
            return self._start_holding(poses.GRASP_MEASURED, poses.GRASP, rng)
        if subtask == "place":
            self.data.eq_active[self._latch] = False
            self._lid[0] = parts.LID_OPEN
            return self._start_holding(poses.PRESSED_MEASURED, poses.PRESSED, rng)
        spot = np.append(self.tap[:2] + rng.uniform(*BESIDE_TAP), 0)
        self._put_kettle(spot, Rotation.from_euler("z", rng.uniform(-MAX_YAW, MAX_YAW)))
        fingers = poses.OPEN + rng.normal(0, 0.06, len(poses.OPEN))
        joints = self._posed(rng.uniform(*HAND_AREA), fingers, rng)
        return Start(joints, joints)

    def update(self) -> None:
        if self._button[0] >= parts.LATCH_TRAVEL:
            self.data.eq_active[self._latch] = False

    def succeeded(self, subtask: str) -> bool:
        if subtask == "place":
            stands = abs(self.kettle[2]) < STANDING and self._tilt < STANDING_TILT
            at_rest = np.linalg.norm(self._kettle_velocity[:3]) < AT_REST
            return bool(stands and at_rest and not self._is_touched)
        if subtask == "open_lid":
            return self._is_held and self._is_open
        return self._is_held and self._is_under_tap and self.latched

    @property
    def _is_touched(self) -> bool:
        return any(self.touching(part, self.robot.base_link) for part in parts.BODIES)

    @property
    def _is_held(self) -> bool:
        by_handle = self.touching("handle", self.robot.mount.link)
        return bool(by_handle and self.kettle[2] > LIFTED and self._tilt < HELD_TILT)

    @property
    def _is_under_tap(self) -> bool:
        in_line = np.linalg.norm((self.mouth - self.tap)[:2]) < UNDER_TAP_RADIUS
        return bool(in_line and self.mouth[2] < parts.NOZZLE_HEIGHT)

    @property
    def _is_open(self) -> bool:
        return bool(self._lid[0] > OPEN_ENOUGH)

    @property
    def _tilt(self) -> float:
        _, x, y, _ = self._kettle_pose[3:]
        return float(np.arccos(np.clip(1 - 2 * (x * x + y * y), -1, 1)))

    @property
    def _rotation(self) -> Rotation:
        return Rotation.from_quat(self._kettle_pose[3:], scalar_first=True)

    def _start_holding(
        self, measured: Floats, commanded: Floats, rng: np.random.Generator
    ) -> Start:
        """The kettle is in the hand, roughly under the tap. Both vectors are of the fingers."""
        in_hand = rng.uniform(*HANDLE_IN_HAND)
        point = self.tap + parts.HANDLE - in_hand + rng.uniform(-0.02, 0.02, 3)
        point[2] = rng.normal(poses.HOLD_HEIGHT, 0.006)
        variation = rng.normal(0, 0.025, len(measured))
        joints = self._posed(point, measured + variation, rng)
        askew = poses.askew(self.grip.pose(joints))
        leaning = askew * Rotation.from_euler("y", rng.uniform(*LEAN_IN_HAND))
        self._put_kettle(point + askew.apply(in_hand) - leaning.apply(parts.HANDLE), leaning)
        return Start(joints, np.append(joints[self.robot.arm_slice], commanded + variation))

    def _put_kettle(self, position: Floats, rotation: Rotation) -> None:
        self._kettle_pose[:] = (*position, *rotation.as_quat(scalar_first=True))

    def _posed(self, point: Floats, fingers: Floats, rng: np.random.Generator) -> Floats:
        pose = poses.sideways(point) + np.append(np.zeros(3), rng.normal(0, 0.03, 3))
        return self.grip.solve(np.append(self.robot.arm.home, fingers), pose, iterations=40)
