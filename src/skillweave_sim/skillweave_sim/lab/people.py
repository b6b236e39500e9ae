"""The lab's demonstrators, who surge, hesitate, overshoot and sometimes have a poor take.

The constants make their motion about as uneven as recorded people's: see benchmarks/people.py.
"""

from collections.abc import Iterator

import numpy as np
from scipy import signal

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.operator import Grip, Operator

POOR_SHARE = 0.1
# In a poor take, as factors.
POOR_PACE, POOR_SHAKE, POOR_ODDS = 0.75, 1.7, 2.5

PACE_SPREAD = 0.15  # between takes: the standard deviation of the pace's logarithm
SURGE, SURGE_BAND_HZ = 0.35, (1.0, 3.5)  # the same, within a take
TREMOR_BAND_HZ = (2.0, 4.0)
TREMOR_M, TREMOR_RAD = 0.0004, 0.002
HESITATIONS_PER_S, HESITATION_S, HESITANT_PACE = 0.3, (0.2, 0.6), 0.05

OVERSHOOT_CHANCE, OVERSHOOT_SHARE = 0.3, (0.05, 0.15)  # of the level distance
LONGEST_OVERSHOOT = 0.012  # m, in a stroke that is made without looking
SHORTEST_TRAVEL = 0.03  # m; nobody overshoots or mistakes a shorter way
WRONG_TURN_SHARE = (0.3, 0.6)  # of the level distance, to one side


class _BandNoise:
    """Gaussian noise of unit variance within a band of frequencies, a sample per tick."""

    def __init__(
        self, band_hz: tuple[float, float], rate_hz: float, size: int, rng: np.random.Generator
    ) -> None:
        self._filter = signal.butter(2, band_hz, "bandpass", fs=rate_hz)
        self._gain = np.linalg.norm(signal.lfilter(*self._filter, signal.unit_impulse(256)))
        self._state = np.zeros((4, size))
        self._rng = rng

    def sample(self) -> Floats:
        white = self._rng.normal(size=(1, self._state.shape[1]))
        coloured, self._state = signal.lfilter(*self._filter, white, axis=0, zi=self._state)
        return np.asarray(coloured[0] / self._gain)


class Person(Operator):
    """An operator whose `pace` changes at each tick, and is near zero while they hesitate.

    So a script that advances by `pace * period` surges and hesitates as `move` and `home_in` do.
    """

    def __init__(
        self, robot: Robot, grip: Grip, start: Floats, rng: np.random.Generator, sway: float
    ) -> None:
        super().__init__(robot, grip, start, rng, sway)
        self.is_poor = bool(rng.random() < POOR_SHARE)
        self.usual_pace = rng.lognormal(0, PACE_SPREAD) * (POOR_PACE if self.is_poor else 1)
        self.pace = self.usual_pace
        shake = POOR_SHAKE if self.is_poor else 1
        self._sway_size *= shake
        self._tremor_size = shake * np.repeat([TREMOR_M, TREMOR_RAD], [3, len(self._sway) - 3])
        self._trembling = _BandNoise(TREMOR_BAND_HZ, robot.rate_hz, len(self._sway), rng)
        self._surging = _BandNoise(SURGE_BAND_HZ, robot.rate_hz, 1, rng)
        self._hesitation_left_s = 0.0

    def chance(self, probability: float) -> bool:
        """Whether a mishap happens that has this probability in an ordinary take."""
        return bool(self.rng.random() < probability * (POOR_ODDS if self.is_poor else 1))

    def intent(self) -> Floats:
        self._hesitation_left_s -= self.period
        if self._hesitation_left_s <= 0 and self.chance(HESITATIONS_PER_S * self.period):
            self._hesitation_left_s = self.rng.uniform(*HESITATION_S)
        surge = np.exp(SURGE * self._surging.sample()[0] - SURGE**2 / 2)
        self.pace = self.usual_pace * (HESITANT_PACE if self._hesitation_left_s > 0 else surge)
        return super().intent()

    def move(
        self, seconds: float, pose: Floats | None = None, fingers: Floats | None = None
    ) -> Iterator[Floats]:
        """One uneven stroke, which ends on its goal. It may first overshoot, though only level."""
        if pose is not None and (beyond := self._overshoot(pose)).any():
            beyond *= min(1.0, LONGEST_OVERSHOOT / float(np.linalg.norm(beyond)))
            yield from self._stroke(seconds, pose + beyond, fingers)
            seconds = 0.25
        yield from self._stroke(seconds, pose, fingers)

    def home_in(
        self, goal: Floats, fingers: Floats, speed: float, tolerance: float, clearance: float = 0
    ) -> Iterator[Floats]:
        """Steer by eye, as an operator does. In a poor take, set off the wrong way at first.

        With `clearance` the hand comes from above, and so has room to overshoot.
        """
        way = self._level_way(goal)
        if self.is_poor and way.any():
            aside = self.rng.choice((-1, 1)) * self.rng.uniform(*WRONG_TURN_SHARE)
            astray = self.pose + way / 2 + aside * np.array([-way[1], way[0], 0, 0, 0, 0])
            astray[2] = max(self.pose[2], goal[2])
            noticed_within = float(np.linalg.norm(way)) / 4
            yield from super().home_in(astray, fingers, speed, noticed_within)
        if clearance and (beyond := self._overshoot(goal)).any():
            noticed_within = max(tolerance, 0.01)
            beyond *= 1 + noticed_within / np.linalg.norm(beyond)
            beyond[2] = min(clearance, float(np.linalg.norm(beyond)))
            yield from super().home_in(goal + beyond, fingers, speed, noticed_within, clearance)
        yield from super().home_in(goal, fingers, speed, tolerance, clearance)

    def end_loosely(
        self, position: float | Floats = 0.008, tilt: float = 0.05, fingers: float | Floats = 0.0
    ) -> Iterator[Floats]:
        """Drift to rest nearby. The arguments are standard deviations, in metres and radians.

        `position` may give one for each axis, and `fingers` one for each joint. No draw goes
        beyond two of them.
        """
        spread = np.concatenate([np.ones(3) * position, [tilt] * 3, 0 * self.fingers + fingers])
        drift = spread * np.clip(self.rng.normal(size=len(spread)), -2, 2)
        yield from self._stroke(0.4, self.pose + drift[:6], self.fingers + drift[6:])
        yield from self._stroke(self.rng.uniform(0.05, 0.25), None, None)

    def _tremor(self) -> Floats:
        return np.asarray(self._tremor_size * self._trembling.sample())

    def _stroke(
        self, seconds: float, pose: Floats | None, fingers: Floats | None
    ) -> Iterator[Floats]:
        pose_change = 0 if pose is None else pose - self.pose
        finger_change = 0 if fingers is None else fingers - self.fingers
        seconds = max(self.period, seconds * self.rng.uniform(0.9, 1.1))
        progress = done = 0.0
        while progress < 1:
            progress = min(1.0, progress + self.pace * self.period / seconds)
            share = (1 - np.cos(np.pi * progress)) / 2 - done
            done += share
            self.pose = self.pose + share * pose_change
            self.fingers = self.fingers + share * finger_change
            yield self.intent()

    def _level_way(self, goal: Floats) -> Floats:
        """The horizontal part of the way to a grip pose, (6,), or zeros if it is short."""
        way = (goal - self.pose) * (1, 1, 0, 0, 0, 0)
        return np.asarray(way * (np.linalg.norm(way) > SHORTEST_TRAVEL))

    def _overshoot(self, goal: Floats) -> Floats:
        """How far the hand passes a grip pose, (6,). Usually zeros."""
        share = self.rng.uniform(*OVERSHOOT_SHARE) * self.chance(OVERSHOOT_CHANCE)
        return share * self._level_way(goal)
