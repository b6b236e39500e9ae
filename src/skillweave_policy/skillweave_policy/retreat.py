"""Going back after trouble, by the way that the robot came."""

from dataclasses import dataclass, replace

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_policy.monitors import Moment
from skillweave_policy.monitors.motion import STALL_SPAN, Following
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill

# A robot that was held back needs this long to be on its way back.
CATCHING_UP_S = 0.5
HELD_UP = Code.STALLED, Code.TIME_LIMIT, Code.CANNOT_FOLLOW


@dataclass(frozen=True)
class Leg:
    """Commands (n, joints), one plan apart. The chain's skill `link` may begin at their end."""

    link: int
    way: Floats
    is_rewind: bool = False


class Trail:
    """The commands at each plan, without the pauses. What is retraced is taken off it."""

    def __init__(self, robot: Robot) -> None:
        self._detector = MotionDetector(STALL_SPAN * idle_motion(robot))
        self._points: list[tuple[int, Floats]] = []
        self._latest: list[tuple[int, Floats]] = []  # unless it is the last of the points

    def add(self, link: int, commands: Floats) -> None:
        if self._detector.has_moved(commands) or not self._points or self._points[-1][0] != link:
            # With the end of any pause, or its creep would be added to the step that follows.
            self._points += [*self._latest, (link, commands)]
            self._latest = []
        else:
            self._latest = [(link, commands)]

    def rewind(self, plans: int) -> Leg:
        """No further than where the latest skill began."""
        leg = self._back_to(max(len(self._points) - 1 - plans, self._beginning(-1)))
        return replace(leg, is_rewind=True)

    def to_a_beginning(self) -> Leg | None:
        """That of the latest skill or, from there, of the one before."""
        return self._back_to(self._beginning(-2)) if len(self._points) > 1 else None

    def _beginning(self, place: int) -> int:
        links = [link for link, _ in self._points]
        return links.index(links[place])

    def _back_to(self, place: int) -> Leg:
        way = np.array([commands for _, commands in self._points[place:]])
        self._points, self._latest = self._points[: place + 1], []
        return Leg(self._points[place][0], way[::-1])


class Retreat:
    """One leg under way, from the commands `here` at the time `start`, because of `trouble`."""

    def __init__(
        self, trouble: Outcome, skill: Skill, leg: Leg, here: Floats, start: float, speed: float
    ) -> None:
        self.trouble = trouble
        # A skill that ended badly or lost its object went wrong before the last few seconds.
        self.may_resume = leg.is_rewind and trouble.code in HELD_UP
        self.interval_s = skill.timing.replan_ticks * skill.robot.period / speed
        way = np.vstack([here, leg.way])
        self.path = JointTargets(start + self.interval_s * np.arange(len(way)), way)
        self._following = Following(skill)
        self._speed = speed

    def has_arrived(self, now: float) -> bool:
        return bool(now >= self.path.times[-1] + self.interval_s)

    def check_progress(self, frame: Frame) -> Outcome | None:
        """Something may lie in the way by now, such as what was dropped."""
        if (elapsed_s := self._speed * (frame.stamp - self.path.times[0]) - CATCHING_UP_S) < 0:
            return None
        planned = self.path.at(frame.stamp)
        moment = Moment(frame, elapsed_s, planned, planned[None], np.nan)
        return self._following.check_progress(moment, is_terminal=False)
