"""Following timed targets at the servo rate, through the limiter and under a watchdog."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_hw.limiter import Limiter

MIN_WATCHDOG_S = 0.2
TIMING_SLACK_S = 0.001


class TargetFollower:
    """The command path of a bridge. Times are in seconds on the targets' clock.

    A source repeats its targets while it lives. When it falls silent the commands stop where they
    are, so the hand keeps its grip. `watchdog_s` runs from the last targets to standing still. It
    is longer only for a robot whose tick and braking take longer, which could else never reach its
    speed.
    """

    def __init__(self, robot: Robot, position: Floats, period: float) -> None:
        self.limiter = Limiter(robot, position, period)
        braking_s = float((robot.max_speeds / robot.max_accelerations).max())
        self.watchdog_s = max(MIN_WATCHDOG_S, robot.period + period + braking_s + TIMING_SLACK_S)
        self._path = JointTargets.single(0.0, position)
        self._deadline = -np.inf

    def submit(self, targets: JointTargets, now: float) -> None:
        """Replace the path. Late targets are dropped, and an empty set stops the robot."""
        _require_well_formed(targets, len(self.limiter.position))
        due = targets.after(now)
        if len(due.times) == 0:
            self.drop_targets()
            return
        # Joining the old path keeps the limiter's small lag from adding up over repeated targets.
        start = self._path.at(now) if now <= self._deadline else self.limiter.position
        self._path = JointTargets.single(now, start).then(due)
        self._deadline = now + self.watchdog_s

    def drop_targets(self) -> None:
        self._deadline = -np.inf

    def step(self, now: float) -> Floats:
        """The command for the servo period that ends at `now`."""
        if now + self.limiter.stopping_time > self._deadline:
            self.drop_targets()
            return self.limiter.brake()
        return self.limiter.step(self._path.at(now))


def _require_well_formed(targets: JointTargets, joint_count: int) -> None:
    if targets.positions.shape != (len(targets.times), joint_count):
        raise SkillWeaveError(f"Targets rejected: give {joint_count} positions for each time.")
    if not (np.isfinite(targets.positions).all() and np.isfinite(targets.times).all()):
        raise SkillWeaveError("Targets rejected: they hold NaN or infinity. Check their source.")
    if (np.diff(targets.times) <= 0).any():
        raise SkillWeaveError("Targets rejected: their times must increase.")
