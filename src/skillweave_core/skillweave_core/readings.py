"""Readings that no joint could give, and commands that no joint followed.

Sizes are in radians, for the arm and for the hand: see `Robot.tolerances`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_core.stamps import MAX_GAP_S, bridged_gap
from skillweave_core.targets import JointTargets

MIN_WRAP = 5.5  # a whole turn, less the motion in between
# What a step may exceed the joint's speed by. Pushed or dropped, it may outrun its max_speed.
MAX_JUMP, MAX_TIMES_SPEED = (0.3, 0.8), 4
MAX_GLITCH = (0.15, 0.3)  # the same, for a step that is taken back at once or ends at all zeros
# A reading is stuck if not one bit of it changes for so long after its command has gone so far.
STUCK_S, STUCK_GROUP_TRAVEL, STUCK_JOINT_TRAVEL = 0.4, 0.2, 0.5
AT_ITS_COMMAND = 0.1
MAX_USUAL_ERROR = (0.3, 1.0)  # a finger that grips stays short of its command
TELLING_TRAVEL, EXPLAINED_SHARE = (0.3, 0.5), 0.05  # the latter of that joint's travel


@dataclass(frozen=True)
class GroupReadings:
    """What one group of joints measured and was told, each at its own stamps."""

    robot: Robot
    joints: slice
    states: JointTargets
    commands: JointTargets

    def flaw_in_states(self) -> str:
        """To follow the stream's name in a sentence. Empty if there is none."""
        return self._wrap(self.states) or self._jump() or self._stuck()

    def flaw_in_commands(self) -> str:
        return self._wrap(self.commands) or self._stray_command() or self._not_followed()

    @property
    def _is_arm(self) -> bool:
        return self.joints == self.robot.arm_slice

    def _sizes(self, arm: float, hand: float) -> Floats:
        return self.robot.tolerances(arm, hand)[self.joints]

    def _name(self, joint: int) -> str:
        return self.robot.joint_names[self.joints][joint]

    def _steps_beyond(
        self, path: JointTargets, size: tuple[float, float], times_speed: float
    ) -> NDArray[np.bool_]:
        """(steps, joints)"""
        reach = np.outer(np.diff(path.times), times_speed * self.robot.max_speeds[self.joints])
        return np.asarray(np.abs(np.diff(path.positions, axis=0)) > reach + self._sizes(*size))

    def _first_step(self, path: JointTargets, is_odd: NDArray[np.bool_], advice: str) -> str:
        if not is_odd.any():
            return ""
        step, joint = np.argwhere(is_odd)[0].tolist()
        before, after = path.positions[step : step + 2, joint]
        time = path.times[step + 1] - self.states.times[0]
        return (
            f"has {self._name(joint)} jump from {before:.2f} to {after:.2f} at {time:.1f} s{advice}"
        )

    def _wrap(self, path: JointTargets) -> str:
        is_revolute = np.array([j.type == "revolute" for j in self.robot.joints[self.joints]])
        is_turn = np.abs(np.diff(path.positions, axis=0)) > MIN_WRAP
        advice = ", a whole turn. Have its driver count on past ±π, and record again."
        return self._first_step(path, is_turn & is_revolute, advice)

    def _jump(self) -> str:
        path = self.states
        is_large = self._steps_beyond(path, MAX_GLITCH, 1)
        is_odd = self._steps_beyond(path, MAX_JUMP, MAX_TIMES_SPEED) | _taken_back(path, is_large)
        if path.positions.shape[1] > 2:  # drivers send zeros for a read that failed
            is_blank = np.count_nonzero(path.positions, axis=1) == 0
            is_odd |= is_large & (is_blank[:-1] | is_blank[1:])[:, None]
        advice = (
            ", far beyond its max_speed. Check for failed reads, a second publisher, or a reset in "
            "mid-recording."
        )
        return self._first_step(path, is_odd, advice)

    def _stray_command(self) -> str:
        """Commands may jump, as a mouse's or a gripper's do. But an arm's do not jump back."""
        is_large = self._steps_beyond(self.commands, MAX_JUMP, MAX_TIMES_SPEED) & self._is_arm
        advice = " and straight back. Check for failed reads, or a second publisher."
        return self._first_step(self.commands, _taken_back(self.commands, is_large), advice)

    def _stuck(self) -> str:
        times, measured = self.states.times, self.states.positions
        told = self.commands.at(times).clip(*self.robot.ranges[:, self.joints])
        patience = STUCK_S + 2 * self.robot.period
        is_same = np.diff(measured, axis=0) == 0

        def travel(first: int, last: int) -> Floats:
            in_time = np.searchsorted(times, times[last] - patience, "right")
            return np.asarray(np.ptp(told[first:in_time], axis=0))

        def words(what: str, first: int, last: int) -> str:
            start, end = times[[first, last]] - times[0]
            return (
                f"has {what} stuck from {start:.1f} to {end:.1f} s, while the commands move on. "
                "Check that the driver still reads the joints, and that the robot was enabled."
            )

        # An object rightly stops a whole hand, or one joint of an arm.
        for first, last in _runs(is_same.all(axis=1) & self._is_arm, times, patience):
            if (travel(first, last) > self._sizes(STUCK_GROUP_TRAVEL, 0)).any():
                return words("all its joints", first, last)
        # But a joint that rests where it was told to is not blocked, and gives at least a little.
        near = self._sizes(AT_ITS_COMMAND, AT_ITS_COMMAND)
        far = self._sizes(STUCK_JOINT_TRAVEL, STUCK_JOINT_TRAVEL)
        for joint in range(measured.shape[1]):
            for first, last in _runs(is_same[:, joint], times, 2 * patience):
                rest = slice(first, np.searchsorted(times, times[first] + patience))
                error = np.abs(told[rest, joint] - measured[first, joint]).max()
                if error < near[joint] / 2 and travel(first, last)[joint] > far[joint]:
                    return words(self._name(joint), first, last)
        return ""

    def _not_followed(self) -> str:
        """A soft joint may stay far from its command. It is a fault if a mix-up explains that."""
        times, measured = self.states.times, self.states.positions
        told, travel = self.commands.at(times), np.ptp(measured, axis=0)
        errors = np.median(np.abs(told - measured), axis=0)
        is_far = errors > np.maximum(self._sizes(*MAX_USUAL_ERROR), travel / 2)
        for joint in np.flatnonzero(is_far & (travel > self._sizes(*TELLING_TRAVEL))).tolist():
            if cause := self._mix_up(joint, told):
                return (
                    f"seems to give {self._name(joint)} {cause}. Commands must be positions, in "
                    "the order, the sense and the units of the states."
                )
        return ""

    def _mix_up(self, joint: int, told: Floats) -> str:
        """`told` is (states, joints)."""
        times, measured = self.states.times, self.states.positions
        own, position = told[:, joint], measured[:, joint]
        close = EXPLAINED_SHARE * np.ptp(position)
        integral = position[0] + np.cumsum(own * np.diff(times, prepend=times[0]))
        guesses = {
            "with the other sign": -own,
            "as a speed": integral,
            "from another zero": own - np.median(own - position),
        }
        misfits = {how: np.abs(guess - position).mean() for how, guess in guesses.items()}
        # Its command suits another joint, and another's suits it.
        others = np.abs(measured - own[:, None]).mean(axis=0)
        swapped = f"the positions of {self._name(int(others.argmin()))}"
        misfit = max(others.min(), np.abs(told - position[:, None]).mean(axis=0).min())
        misfits = {swapped: misfit} | misfits
        causes = [how for how, misfit in misfits.items() if misfit < close]
        is_still = np.ptp(own) < 2 * close
        return next(iter(causes), "hardly any change, though it moves" if is_still else "")


def held_commands(commands: JointTargets, states: JointTargets, robot: Robot) -> JointTargets:
    """Commands as they stood over time: each holds through a pause, until a tick before the next.

    Before a late first command, the joints count as told to stay where they were.
    """
    times, positions, pause = commands.times, commands.positions, robot.time_limit(MAX_GAP_S)
    if times[0] - states.times[0] > pause:
        times, positions = np.r_[states.times[0], times], np.r_[states.positions[:1], positions]
    if states.times[-1] - times[-1] > bridged_gap(robot):
        times, positions = np.r_[times, states.times[-1]], np.r_[positions, positions[-1:]]
    ends = np.flatnonzero(np.diff(times) > pause) + 1
    return JointTargets(
        np.insert(times, ends, times[ends] - robot.period),
        np.insert(positions, ends, positions[ends - 1], axis=0),
    )


def _taken_back(path: JointTargets, is_large: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of the large steps, those that a large one the other way follows."""
    sense = np.sign(np.diff(path.positions, axis=0)) * is_large
    is_taken_back = np.zeros_like(is_large)
    is_taken_back[:-1] = sense[:-1] * sense[1:] < 0
    return is_taken_back


def _runs(is_same: NDArray[np.bool_], times: Floats, least_s: float) -> list[tuple[int, int]]:
    """The first and last sample of each long stretch over whose steps `is_same` holds."""
    edges = np.flatnonzero(np.diff(is_same, prepend=False, append=False)).reshape(-1, 2)
    return [(first, last) for first, last in edges[np.diff(times[edges])[:, 0] > least_s]]
