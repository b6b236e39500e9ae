"""The lab's kettle task: where things start, and the history that success depends on."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.scene import Start
from skillweave_sim.scenes.kettle import lab_objects, poses
from skillweave_sim.scenes.kettle import objects as parts
from skillweave_sim.scenes.kettle.scene import HAND_AREA, TAP_AREA, KettleScene

# Lowest and highest coordinates, in metres.
KETTLE_AREA = ((0.35, -0.03), (0.5, 0.12))
BUTTON_AREA = ((-0.06, -0.119), (0.022, -0.078))  # in the kettle's frame
# The thumb cannot reach that area's far corner, where y + slope * x exceeds the limit.
REACH_SLOPE, REACH_LIMIT = 0.7, -0.088
MAX_YAW = 0.3  # rad

# A kettle that starts in the hand. Metres, and rotation vectors in radians.
HANDLE_IN_HAND = ((-0.023, -0.001, -0.014), (-0.006, 0.001, 0.003))
LEAN_IN_HAND = ((0, -0.15, -0.02), (0, 0.02, 0.03))
MAX_NOD = 0.08  # by which a press tips the spout down, and the handle's top off the palm
NOD_LEVER = 0.055  # from the grasp point down to where the handle then rests on the palm
MAX_OFF_TAP = 0.028  # from the mouth to the nozzle's axis
LIFT = (0.05, 0.115)
HAND_TILT, FINGER_SPREAD = 0.04, 0.04  # standard deviations

MAX_FALL = 0.01  # m, freely or through the fingers
HANGING = 0.03  # m, by which a firmly held kettle may sag, nodding, with its deck on the index
MAX_LANDING_SPEED = 0.4  # m/s, which a fall of 8 mm reaches
LANDED = 0.001  # m, from the table to the bottom's lowest point


def _draw_button_place(rng: np.random.Generator) -> Floats:
    while True:
        x, y = rng.uniform(*BUTTON_AREA)
        if y + REACH_SLOPE * x < REACH_LIMIT:
            return np.array([x, y])


class KettleLabScene(KettleScene):
    is_lab = True
    objects = ("kettle", "tap", "button")
    pushed = "kettle"
    build = staticmethod(lab_objects.add_objects)

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(robot, model, data)
        self._button_place = [model.joint(n).qposadr[0] for n in lab_objects.BUTTON_PLACE_JOINTS]
        self.opened_under_tap = self.dropped = False
        self._last_held_at = self._sinking_speed = 0.0
        self._sag_when_lifted = HANGING

    @property
    def clearance(self) -> float:
        """The height of the lowest point of the kettle's bottom above the table, in metres."""
        return float(self._kettle_pose[2] - parts.RADIUS * np.sin(self._tilt))

    @property
    def yaw(self) -> float:
        """By how many radians the spout is turned from +y."""
        return float(self._rotation.as_euler("ZYX")[0])

    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        self.tap[:2] = rng.uniform(*TAP_AREA)
        self.data.qpos[self._button_place] = _draw_button_place(rng)
        yaw = rng.uniform(-MAX_YAW, MAX_YAW)
        self.opened_under_tap, self.dropped = subtask == "place", False
        if subtask == "position":
            start = self._start_on_table(yaw, rng)
        elif subtask == "open_lid":
            start = self._start_in_hand(poses.THUMB_UP, yaw, 0, rng)
        else:
            self.data.eq_active[self._latch] = False
            self._lid[0] = parts.LID_OPEN
            start = self._start_in_hand(poses.THUMB_FOLDED, yaw, rng.uniform(0, MAX_NOD), rng)
        self._last_held_at, self._sinking_speed = self.clearance, 0.0
        self._sag_when_lifted = HANGING
        return start

    def update(self) -> None:
        was_latched = self.latched
        super().update()
        if was_latched and not self.latched:
            self.opened_under_tap = self._is_held and self._is_under_tap
        self._watch_for_a_drop()

    def succeeded(self, subtask: str) -> bool:
        history_holds = subtask == "position" or (self.opened_under_tap and self._is_open)
        return history_holds and not self.dropped and super().succeeded(subtask)

    def _watch_for_a_drop(self) -> None:
        clearance = self.clearance
        has_landed = clearance < LANDED
        fell = self._last_held_at - max(clearance, 0) > MAX_FALL
        # The speed is that of the step before, since the table has already stopped the kettle.
        self.dropped |= fell or (has_landed and self._sinking_speed > MAX_LANDING_SPEED)
        self._sinking_speed = -float(self._kettle_velocity[2])
        if has_landed or self._is_touched:
            self._last_held_at = clearance
        if clearance < MAX_FALL:
            self._sag_when_lifted = max(HANGING, self._sag)
        else:
            self.dropped |= self._sag - self._sag_when_lifted > MAX_FALL

    @property
    def _sag(self) -> float:
        """How far the kettle's middle is below the grasp point, in metres in the hand's frame."""
        tool, kettle = self.data.site("tool"), self.data.body("kettle")
        middle = kettle.xpos + parts.HANDLE[2] * kettle.xmat[2::3]
        down = tool.xmat[1::3]  # the tool's y, from the thumb's side to the ring finger's
        return float((middle - tool.xpos) @ down - poses.GRASP_POINT[1])

    def _start_on_table(self, yaw: float, rng: np.random.Generator) -> Start:
        self._put_kettle(np.append(rng.uniform(*KETTLE_AREA), 0), Rotation.from_euler("z", yaw))
        fingers = poses.OPEN + rng.normal(0, 0.06, len(poses.OPEN))
        joints = self._posed(rng.uniform(*HAND_AREA), fingers, rng)
        return Start(joints, joints)

    def _start_in_hand(
        self, thumb: tuple[float, ...], yaw: float, nod: float, rng: np.random.Generator
    ) -> Start:
        """The kettle is held with its mouth somewhere under the tap."""
        hand = Rotation.from_rotvec((*rng.normal(0, HAND_TILT, 2), yaw))
        kettle = hand * Rotation.from_rotvec(rng.uniform(*LEAN_IN_HAND) - (nod, 0, 0))
        off_tap, bearing = MAX_OFF_TAP * np.sqrt(rng.random()), rng.uniform(-np.pi, np.pi)
        mouth = self.tap + off_tap * np.array([np.cos(bearing), np.sin(bearing), 0])
        mouth[2] = rng.uniform(*LIFT) + parts.HEIGHT
        self._put_kettle(mouth - kettle.apply((0, 0, parts.HEIGHT)), kettle)

        point = self.handle - hand.apply(rng.uniform(*HANDLE_IN_HAND) + (0, NOD_LEVER * nod, 0))
        pose = np.append(point, (hand * Rotation.from_rotvec(poses.THUMB_SIDE_UP)).as_rotvec())
        variation = rng.normal(0, FINGER_SPREAD, len(poses.GRASP))
        measured, commanded = poses.GRASP_MEASURED + variation / 2, poses.GRASP + variation
        measured[poses.THUMB] = commanded[poses.THUMB] = thumb + 2 * variation[poses.THUMB]
        joints = self.grip.solve(np.append(self.robot.arm.home, measured), pose, iterations=40)
        return Start(joints, np.append(joints[self.robot.arm_slice], commanded))
