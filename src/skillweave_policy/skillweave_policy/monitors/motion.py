"""Is the skill going wrong, going by the robot's joints?"""

import numpy as np

from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_policy.monitors import Moment, Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill

STALL_SPAN = 3  # times the idle motion; a stalled policy still fidgets
FINGER_LAG_FACTOR = 4  # fingers move faster than the arm
LAG_PATIENCE_S = 0.3


class Stall(Monitor):
    """The robot has hardly moved for a while."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self.begin()

    def begin(self) -> None:
        self._detector = MotionDetector(STALL_SPAN * idle_motion(self._skill.robot))
        self._moved_at = 0.0

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        limit = self._skill.subtask.recovery.stall_s
        if self._detector.has_moved(moment.frame.joints):
            self._moved_at = moment.elapsed_s
        if is_terminal or moment.elapsed_s - self._moved_at <= limit:
            return None
        cause = f"the robot has hardly moved for {limit:g} s"
        return Outcome(Code.STALLED, f"{self._skill.name} stalled: {cause}.")


class Following(Monitor):
    """The robot stays behind its targets, as when a limit or an obstacle holds it back.

    A finger that grips may stop a radian short of its target, so for the hand only the limiter's
    commands count.
    """

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self._is_arm = skill.robot.per_joint(arm=1, hand=0) > 0
        most = skill.subtask.recovery.max_lag
        self._allowed = skill.robot.tolerances(arm=most, hand=FINGER_LAG_FACTOR * most)
        self.begin()

    def begin(self) -> None:
        self._followed_at = 0.0

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        if (trouble := self.check_end(moment)) is None:
            self._followed_at = moment.elapsed_s
        return trouble if moment.elapsed_s - self._followed_at > LAG_PATIENCE_S else None

    def check_end(self, moment: Moment) -> Outcome | None:
        reached = np.where(self._is_arm, moment.frame.joints, moment.frame.commands)
        lag = np.abs(moment.planned - reached)
        if lag[worst := (lag / self._allowed).argmax()] <= self._allowed[worst]:
            return None
        joint = self._skill.robot.joints[worst]
        return Outcome(
            Code.CANNOT_FOLLOW,
            f"The robot cannot follow {self._skill.name}: {joint.name} is {lag[worst]:.2f} "
            f"{'m' if joint.type == 'prismatic' else 'rad'} from its target. Look for an obstacle, "
            "and at the robot file's workspace and limits.",
        )
