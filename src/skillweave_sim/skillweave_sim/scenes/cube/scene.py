"""Where the objects and the robot start, and when each sub-task has succeeded."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.operator import Grip
from skillweave_sim.scene import Scene, Start
from skillweave_sim.scenes.cube import poses
from skillweave_sim.scenes.cube.objects import HALF_WIDTH, add_cube

CUBE_AREA = ((0.39, -0.1), (0.54, 0.05))  # lowest and highest x and y, in metres
CUBE_YAW = 0.3  # rad, to either side
# Where a cube may lie after a grasp: lowest and highest x, y and yaw in the palm's frame.
LANDINGS = ((-0.036, -0.038, -0.2), (-0.018, -0.01, 0.2))

QUARTER_TURN = np.pi / 2
MAX_PALM_TILT = np.radians(20)
PALM_FACE = -0.0345  # z in the palm's frame, in metres; the inside of the hand is below it
# The cube rests in the hand when its centre is no further from the palm than if it stood on a
# corner, and it moves slower than this many m/s.
RESTING_HEIGHT, RESTING_SPEED = np.sqrt(3) * HALF_WIDTH, 0.1
LIFTED_HEIGHT = 0.1  # of the cube's centre; back on the table after that, it has been dropped


class CubeScene(Scene):
    """`turned` is the cube's rotation about the palm's normal since it first rested in the hand.

    It is in radians, relative to the palm, and anticlockwise seen from above.
    """

    subtasks = ("grasp", "rotate")
    objects = ("cube",)
    guided_links = ("mf_ds", "th_ds")
    build = staticmethod(add_cube)

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(robot, model, data)
        self.grip = Grip(self.kinematics, poses.GRIP_POINT)
        self._cube = data.joint("cube")
        self._palm = data.body(robot.mount.link)
        self.turned = 0.0
        self._lifted = self._dropped = False
        self._last_attitude: Floats | None = None

    @property
    def cube(self) -> Floats:
        """The cube's centre in the base frame, in metres."""
        return np.array(self._cube.qpos[:3])

    @property
    def cube_in_palm(self) -> Floats:
        """The cube's centre in the palm's frame, in metres."""
        return np.asarray((self.cube - self._palm.xpos) @ self._palm.xmat.reshape(3, 3))

    @property
    def rests_in_hand(self) -> bool:
        """Whether the palm faces up and the cube lies in it."""
        return bool(
            -self._palm.xmat[8] > np.cos(MAX_PALM_TILT)
            and 0 < PALM_FACE - self.cube_in_palm[2] < RESTING_HEIGHT
            and np.linalg.norm(self._cube.qvel[:3]) < RESTING_SPEED
            and self.touching("cube", self._palm.name)
        )

    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        self.turned, self._last_attitude = 0.0, None
        self._lifted = self._dropped = False
        if subtask == "rotate":
            return self._start_palm_up(rng)
        position = np.append(rng.uniform(*CUBE_AREA), HALF_WIDTH)
        self._put_cube(position, Rotation.from_euler("z", self._yaw_on_table(rng)))
        point = rng.uniform((0.38, -0.1, 0.18), (0.5, 0.06, 0.25))
        pose = np.append(point, rng.normal(0, (0.025, 0.025, 0.05)))
        fingers = np.array(self.robot.hand.home) + rng.normal(0, 0.06, len(poses.OPEN))
        joints = self.grip.solve(np.append(self.robot.arm.home, fingers), pose, iterations=30)
        return Start(joints, joints)

    def update(self) -> None:
        height = float(self._cube.qpos[2])
        self._lifted |= height > LIFTED_HEIGHT
        self._dropped |= self._lifted and bool(height < RESTING_HEIGHT)
        if self._last_attitude is None and not self.rests_in_hand:
            return
        attitude = self._attitude_in_palm()
        if self._last_attitude is not None:
            # Summing small steps counts a turn rightly even if the cube tips onto another face.
            step = attitude @ self._last_attitude.T
            self.turned += float(np.arctan2(step[0, 1] - step[1, 0], step[0, 0] + step[1, 1]))
        self._last_attitude = attitude

    def succeeded(self, subtask: str) -> bool:
        held = self.rests_in_hand and not self._dropped
        return held and (subtask == "grasp" or abs(self.turned) >= QUARTER_TURN)

    def _yaw_on_table(self, rng: np.random.Generator) -> float:
        return rng.uniform(-CUBE_YAW, CUBE_YAW)

    def _place_on_palm(self, rng: np.random.Generator) -> Floats:
        """The cube's x, y and yaw in the palm's frame, in metres and radians."""
        return np.asarray(rng.uniform(*LANDINGS))

    def _attitude_in_palm(self) -> Floats:
        cube = self.data.body("cube").xmat.reshape(3, 3)
        return np.asarray(self._palm.xmat.reshape(3, 3).T @ cube)

    def _start_palm_up(self, rng: np.random.Generator) -> Start:
        fingers = poses.OPEN + rng.normal(0, 0.03, len(poses.OPEN))
        pose = poses.PALM_UP + rng.normal(0, (0.015, 0.015, 0.01, 0.03, 0.03, 0.025))
        joints = self.grip.solve(np.append(poses.PALM_UP_ARM, fingers), pose, iterations=30)
        tool, mount = self.kinematics.tool_pose(joints), self.robot.mount
        palm = Rotation.from_matrix(tool.rotation) * Rotation.from_quat(
            mount.quat, scalar_first=True
        )
        x, y, yaw = self._place_on_palm(rng)
        centre = palm.apply((x, y, PALM_FACE - HALF_WIDTH - 0.002))
        self._put_cube(
            tool.position + tool.rotation @ mount.offset + centre,
            palm * Rotation.from_euler("z", yaw),
        )
        return Start(joints, joints)

    def _put_cube(self, position: Floats, rotation: Rotation) -> None:
        self._cube.qpos[:] = (*position, *rotation.as_quat(scalar_first=True))
