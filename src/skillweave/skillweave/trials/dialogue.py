"""What the person who leads trials is asked, and what they may answer. It knows no ROS."""

from dataclasses import dataclass
from enum import StrEnum, auto

from skillweave.trials.series import Series
from skillweave_core.errors import SkillWeaveError
from skillweave_hw.gate import State


class Step(StrEnum):
    """What the person is waited for, if anything."""

    BUSY = auto()
    VERDICT = auto()
    NEXT = auto()  # until then, the last trial's verdicts and note can be changed
    START = auto()
    OVER = auto()


@dataclass
class Dialogue:
    """An answer that does not fit the `step` raises."""

    series: Series
    has_twin: bool
    step: Step = Step.BUSY

    @property
    def can_amend(self) -> bool:
        return self.step == Step.NEXT and bool(self.series.trials)

    @property
    def asked(self) -> str:
        """The sub-task whose verdict is due."""
        return (self.series.unjudged(self.series.trials[-1]) or "") if self.can_amend else ""

    @property
    def prompt(self) -> str:
        if self.asked:
            return f"Did {self.asked} succeed?"
        if self.step == Step.START and self.has_twin:
            return "Proceed to start."
        if self.step == Step.START:
            return "Place the objects, stand clear, and proceed."
        if self.step != Step.NEXT:
            return "All trials are done." if self.step == Step.OVER else "Wait."
        if self.series.upcoming() is None:
            return "That was the last trial. Proceed to end."
        if self.has_twin:
            return "Proceed to set the next scene."
        return "Empty the hand, clear the way, and proceed. The robot then moves to its start."

    def proceed(self, robot: State, is_reporting: bool) -> None:
        if self.step not in (Step.NEXT, Step.START) or self.asked:
            raise SkillWeaveError(f"Not yet. {self.prompt}")
        if is_reporting:
            raise SkillWeaveError("Not yet. The report is being written.")
        moves = self.step == Step.START or (self.series.upcoming() and not self.has_twin)
        if moves and robot != State.ENABLED:
            raise SkillWeaveError(f"The robot is {robot.label}. Enable it, then proceed.")
        self.step = Step.BUSY

    def amend(self, command: str, note: str = "") -> None:
        """With a command of CommandTrial's."""
        series = self.series
        if not self.can_amend:
            raise SkillWeaveError(
                "A trial is judged once it has ended, and until the next is set up."
            )
        match command:
            case "succeeded" | "failed":
                series.judge(command == "succeeded")
            case "void":
                series.amend(is_void=True)
            case "retract":
                series.amend(verdicts={}, is_void=False)
            case "note":
                series.note(note)
            case _:
                raise SkillWeaveError(f"There is no command {command!r}. See CommandTrial.")
