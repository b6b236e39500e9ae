"""All of a skill's monitors, asked as one."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame
from skillweave_core.plugins import Plugin, import_object
from skillweave_policy.monitors import FAR_FROM_END_S, Moment, Monitor
from skillweave_policy.monitors.motion import Following, Stall
from skillweave_policy.monitors.sight import FamiliarEnd, LostObject
from skillweave_policy.monitors.start import FamiliarStart
from skillweave_policy.monitors.time_left import TimeLeft
from skillweave_policy.monitors.verdicts import JudgedEnd
from skillweave_policy.monitors.view import BlockedView
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill


class Panel:
    """The first monitor that has an answer gives it. The task file's come before ours."""

    def __init__(
        self, monitors: Sequence[Monitor], unless_scored: Sequence[FamiliarStart] = ()
    ) -> None:
        self._monitors = monitors
        self._unless_scored = unless_scored

    @classmethod
    def of(cls, skill: Skill) -> "Panel":
        monitors = [*(_own(plugin, skill) for plugin in skill.subtask.monitors), TimeLeft(skill)]
        if not skill.subtask.recovery.enabled:
            return cls(monitors)
        start = [FamiliarStart(skill)] if skill.record.start_states else []
        ours = BlockedView, Following, LostObject, Stall, FamiliarEnd, JudgedEnd
        return cls([*monitors, *(monitor(skill) for monitor in ours)], start)

    def begin(self) -> None:
        for monitor in self._monitors:
            monitor.begin()

    def check_start(self, frame: Frame, is_scored: bool) -> Outcome | None:
        """A start that a hand-off has scored is not compared with the demonstrations' again."""
        monitors = [*self._monitors, *(() if is_scored else self._unless_scored)]
        return _first(monitor.check_start(frame) for monitor in monitors)

    def check_resumption(self, frame: Frame) -> Outcome | None:
        """In a pose that the skill has just come through, and which so need not be a start."""
        held = (monitor.check_held(frame) for monitor in self._unless_scored)
        return self.check_start(frame, is_scored=True) or _first(held)

    def time_left(self, moment: Moment) -> float:
        """NaN if no monitor can tell."""
        estimates = (monitor.time_left(moment) for monitor in self._monitors)
        return next((float(seconds) for seconds in estimates if seconds is not None), math.nan)

    def check_progress(self, moment: Moment, is_terminal: bool) -> Outcome | None:
        return _first([monitor.check_progress(moment, is_terminal) for monitor in self._monitors])

    def check_end(self, moment: Moment) -> Outcome | None:
        return _first(monitor.check_end(moment) for monitor in self._monitors)


class FinishedWhen(Monitor):
    """A user's function, which says of a frame whether the skill has finished."""

    def __init__(self, has_finished: Callable[[Frame], bool]) -> None:
        self._has_finished = has_finished

    def time_left(self, moment: Moment) -> float:
        return 0.0 if self._has_finished(moment.frame) else FAR_FROM_END_S


def _own(plugin: Plugin, skill: Skill) -> Monitor:
    if inspect.isfunction(function := import_object(plugin.use)):
        return FinishedWhen(partial(function, **plugin.settings))
    monitor: Monitor = plugin.make({}, skill)
    return monitor


def _first(answers: Iterable[Outcome | None]) -> Outcome | None:
    answer = next((answer for answer in answers if answer is not None), None)
    if answer is None or (isinstance(answer, Outcome) and answer.code != Code.FINISHED):
        return answer
    raise SkillWeaveError(
        f"A monitor answered {answer!r}. Have it return None if all is well, and otherwise an "
        "Outcome with the code of the trouble."
    )
