"""The safety limiter, through which every joint target passes."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot

SLOWING_TRIES = 3  # the tool's speed is only nearly proportional to the joints'
SLOWING_MARGIN = 0.999


class Limiter:
    """Turns targets into commands within the robot file's limits and workspace.

    `position` (rad or m) and `velocity` (per s) are those of the latest command. `speed_scale` is
    the share of the speed limits that is allowed. Without kinematics, only joints are limited.
    """

    def __init__(self, robot: Robot, position: Floats, period: float) -> None:
        self.restart(position)
        self.speed_scale = 1.0
        self._max_tool_step = robot.max_tool_speed * period
        self._period = period
        self._ranges = robot.ranges
        self._max_speed = robot.max_speeds
        self._max_change = period * robot.max_accelerations
        self._arm = robot.arm_slice
        self._box = robot.workspace_corners
        self._kinematics = Kinematics(robot) if robot.has_kinematics else None

    @property
    def stopping_time(self) -> float:
        """The most seconds that braking could take, after one more period of speeding up."""
        return self._period * (float((np.abs(self.velocity) / self._max_change).max()) + 1)

    def restart(self, position: Floats) -> None:
        """Take it that the robot is at rest here."""
        self.position = position.copy()
        self.velocity = np.zeros_like(position)

    def step(self, target: Floats) -> Floats:
        """Advance one period towards a finite target, and return the command."""
        distance = np.clip(target, *self._ranges) - self.position
        speed = np.minimum(
            self._speed_to_stop_within(np.abs(distance)), self.speed_scale * self._max_speed
        )
        velocity = self._accelerated_towards(np.sign(distance) * speed)
        for _ in range(SLOWING_TRIES):
            goes_out, tool_speed_share = self._look_ahead(velocity)
            if goes_out:
                break
            if tool_speed_share <= 1:
                return self._advance(velocity)
            velocity[self._arm] *= SLOWING_MARGIN / tool_speed_share
            velocity = self._accelerated_towards(velocity)
        return self.brake()

    def brake(self) -> Floats:
        """Slow down for one period, as hard as is allowed, and return the command."""
        return self._advance(self._accelerated_towards(np.zeros_like(self.velocity)))

    def _advance(self, velocity: Floats) -> Floats:
        self.velocity = velocity
        self.position = self.position + velocity * self._period
        return self.position

    def _accelerated_towards(self, velocity: Floats) -> Floats:
        change = np.clip(velocity - self.velocity, -self._max_change, self._max_change)
        return np.asarray(self.velocity + change)

    def _speed_to_stop_within(self, distance: Floats) -> Floats:
        """The speed for this period from which braking in the next ones covers `distance`."""
        periods = np.floor(np.sqrt(0.25 + 2 * distance / (self._period * self._max_change)) - 0.5)
        return np.asarray(distance / self._period / (periods + 1) + periods * self._max_change / 2)

    def _look_ahead(self, velocity: Floats) -> tuple[bool, float]:
        """Follow this period and the hardest braking after it.

        Return whether that leaves the box, and the tool's top speed as a share of what is allowed.
        """
        if self._kinematics is None:
            return False, 0.0
        periods = np.arange(np.ceil((np.abs(velocity) / self._max_change).max(initial=1)))
        speeds = np.maximum(np.abs(velocity) - periods[:, None] * self._max_change, 0)
        steps = np.vstack([np.zeros_like(velocity), np.sign(velocity) * speeds * self._period])
        path = self.position + steps.cumsum(axis=0)
        points = self._kinematics.outer_points(path)
        outside = np.abs(points - np.clip(points, *self._box))
        longest_step = np.linalg.norm(np.diff(points[:, 0], axis=0), axis=1).max()
        # A robot that starts outside may move, but no further out.
        goes_out = (outside > outside[0]).any()
        return bool(goes_out), float(longest_step / (self.speed_scale * self._max_tool_step))
