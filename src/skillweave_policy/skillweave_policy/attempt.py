"""One try at a skill: its clock, and its terminal phase."""

from skillweave_core.arrays import Pixels
from skillweave_core.frames import Frame
from skillweave_policy.skills import Skill

# Against the estimate of the time left: when a terminal phase proves to have been a false alarm,
# when a skill may end for having used up its horizon, and when it has finished.
FALSE_ALARM_S, NEARLY_FINISHED_S, FINISHED_S = 1.5, 0.5, 0.3


class Attempt:
    """`elapsed_s` is in the demonstrations' time, which runs at the robot's share of its speed."""

    def __init__(self, skill: Skill, now: float) -> None:
        self.elapsed_s = 0.0
        self.first_masks: dict[str, dict[str, Pixels]] = {}
        self._objects = skill.record.objects
        self._settings = skill.subtask.steering
        self._is_watched = skill.subtask.recovery.enabled
        self._observed_at = now
        self._terminal_since: float | None = None

    @property
    def is_terminal(self) -> bool:
        return self._terminal_since is not None

    @property
    def may_rest(self) -> bool:
        """In its terminal phase, up to the horizon."""
        return self.is_terminal and self._terminal_s < self._settings.horizon_s

    def ends(self, is_ready: bool, remaining_s: float) -> bool:
        """Whether it ends now. `is_ready` is the hand-off's word."""
        # One estimate alone ends nothing: the phase must have begun with an earlier plan.
        if self._terminal_s <= 0:
            return False
        # One that hangs short of its end goes on, until it gets there or a monitor stops it.
        is_hanging = self._is_watched and not remaining_s < NEARLY_FINISHED_S
        return is_ready or not (self.may_rest or is_hanging)

    def observe(self, frame: Frame, speed: float) -> None:
        """Take the frame of each plan."""
        self.elapsed_s += speed * (frame.stamp - self._observed_at)
        self._observed_at = frame.stamp
        self.first_masks = self.first_masks or {name: frame.masks[name] for name in self._objects}

    def note_time_left(self, seconds: float) -> None:
        if seconds > FALSE_ALARM_S:
            self._terminal_since = None
        elif seconds < self._settings.terminal_s and self._terminal_since is None:
            self._terminal_since = self.elapsed_s

    @property
    def _terminal_s(self) -> float:
        return 0.0 if self._terminal_since is None else self.elapsed_s - self._terminal_since
