"""Sending a recorded path to a robot, at the pace that the robot is allowed."""

import numpy as np

from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets

LOOK_AHEAD = 12  # targets in each message
# A guiding person may outdo the speed limits, and stamps are a little off, but not by this much.
MAX_SPEED_FACTOR, SLACK = 3.0, 0.1  # the slack is in rad, or its like in metres


class Playback:
    """`path` begins at time zero. One that no arm could have followed is refused at once."""

    def __init__(self, path: JointTargets, robot: Robot) -> None:
        _require_no_jump(path, robot)
        self._path = path
        self._played_s = 0.0

    def advance(self, now: float, elapsed_s: float, speed_scale: float) -> JointTargets:
        """The next targets, and none at the end. A slowed robot would cut the corners otherwise."""
        self._played_s += elapsed_s * speed_scale
        due = self._path.after(self._played_s)
        times = now + (due.times[:LOOK_AHEAD] - self._played_s) / speed_scale
        return JointTargets(times, due.positions[:LOOK_AHEAD])


def _require_no_jump(path: JointTargets, robot: Robot) -> None:
    """Only the arm is checked, as a gripper may well be told to close in one step."""
    steps = np.abs(np.diff(path.positions, axis=0))
    possible = MAX_SPEED_FACTOR * np.outer(np.diff(path.times), robot.max_speeds)
    is_possible = steps <= possible + robot.tolerances(arm=SLACK, hand=SLACK)
    if len(jumps := np.argwhere(~is_possible[:, robot.arm_slice])):
        step, joint = jumps[0]
        before, after = path.positions[step : step + 2, joint]
        raise SkillWeaveError(
            f"Nothing was moved: {robot.joint_names[joint]} jumps from {before:.2f} to {after:.2f} "
            f"at {path.times[step]:.1f} s in this bag, which the robot cannot have done. Check the "
            "bag with `skillweave inspect`, and the joint's max_speed in the robot file."
        )
