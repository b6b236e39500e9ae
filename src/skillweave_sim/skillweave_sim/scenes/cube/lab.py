"""The cube task in the lab world, where the red face must end forward.

Forward is the palm's +y, the side of the index finger, from which both cameras see the cube.
"""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.scenes.cube.objects import HALF_WIDTH
from skillweave_sim.scenes.cube.scene import QUARTER_TURN, CubeScene

TOLERANCE = np.radians(20)  # between the red face's normal and forward
TABLE_YAW = np.radians(25)  # to either side of square
NEAREST_START = np.radians(35)  # of the red face from forward, when the cube is set on the palm
# Where a cube set on the palm fits, in the palm's frame: its corners between these x, which are
# the roots of the thumb and the fingers, and its centre between these y. In metres.
ROOM_X, ROOM_Y = (-0.07, 0.016), (-0.042, -0.005)


class LabCubeScene(CubeScene):
    is_lab = True
    pushed = "cube"

    @property
    def red(self) -> Floats:
        """The red face's normal in the palm's frame."""
        return self._attitude_in_palm()[:, 1]

    @property
    def red_bearing(self) -> float:
        """How far the red face is from forward: radians, anticlockwise seen from above."""
        return float(np.arctan2(self.red[0], self.red[1]))

    @property
    def red_is_sideways(self) -> bool:
        """False if red is on top or underneath, from where no turn on the palm brings it round."""
        return bool(abs(self.red[2]) < np.sin(QUARTER_TURN / 2))

    @property
    def skew(self) -> float:
        """The cube's yaw on the table from the nearest square position, in radians."""
        axes = self.data.body("cube").xmat.reshape(3, 3)
        yaw = np.arctan2(axes[1, 0], axes[0, 0])
        return float(yaw - QUARTER_TURN * np.round(yaw / QUARTER_TURN))

    def succeeded(self, subtask: str) -> bool:
        if not super().succeeded("grasp"):
            return False
        if subtask == "grasp":
            return self.red_is_sideways
        return bool(self.red[1] > np.cos(TOLERANCE))

    def _yaw_on_table(self, rng: np.random.Generator) -> float:
        """Red is to any side but the one that a grasp would leave forward."""
        return float(QUARTER_TURN * rng.integers(1, 4) + rng.uniform(-TABLE_YAW, TABLE_YAW))

    def _place_on_palm(self, rng: np.random.Generator) -> Floats:
        yaw = rng.uniform(NEAREST_START, 2 * np.pi - NEAREST_START)
        reach = HALF_WIDTH * (abs(np.cos(yaw)) + abs(np.sin(yaw)))
        x = rng.uniform(ROOM_X[0] + reach, ROOM_X[1] - reach)
        return np.array([x, rng.uniform(*ROOM_Y), yaw])
