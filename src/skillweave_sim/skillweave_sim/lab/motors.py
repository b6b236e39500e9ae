"""The lab robot's motors: late to obey, coarse in their readings, and with play in the fingers."""

from collections import deque

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot

DELAY_STEPS = (2, 4)  # servo periods, which is 22 to 44 ms
# In radians. The hand's is that of its Dynamixels; the arm's is a guess, of 16 bits a turn.
HAND_ENCODER_STEP, ARM_ENCODER_STEP = 2 * np.pi / 4096, 2 * np.pi / 2**16
BACKLASH = np.radians(1.0)  # from one flank of the gears to the other


class Motors:
    """What lies between the controller's numbers and the joints. Vectors are (joints,) in rad.

    `zeros` is the true angle at which each joint reads zero.
    """

    def __init__(self, robot: Robot) -> None:
        self.zeros = np.zeros_like(robot.home)
        self._encoder_step = robot.per_joint(arm=ARM_ENCODER_STEP, hand=HAND_ENCODER_STEP)
        self._play = robot.per_joint(arm=0, hand=BACKLASH / 2)
        self._on_the_way: deque[Floats] = deque()

    def restart(self, setpoint: Floats, rng: np.random.Generator) -> None:
        """Hold this setpoint, and draw a new delay."""
        self._on_the_way = deque([setpoint.copy()] * rng.integers(*DELAY_STEPS, endpoint=True))

    def read(self, angles: Floats) -> Floats:
        return np.asarray(np.rint((angles - self.zeros) / self._encoder_step) * self._encoder_step)

    def follow(self, setpoint: Floats, angles: Floats) -> Floats:
        """Take one servo period's setpoint, and return the angles that the servos now pull to."""
        self._on_the_way.append(setpoint)
        goal = self._on_the_way.popleft() + self.zeros
        # Gears pass on no torque within their play. A loose joint for each would slow the physics.
        return np.asarray(goal - (goal - angles).clip(-self._play, self._play))
