"""What the nodes last said, as the page needs it, and what its buttons then mean."""

import math
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from skillweave_collect.teleop.settings import Teleop
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.streams import StreamReport, problems
from skillweave_hw.gate import Command, State

SILENT_S = 1.0  # each node repeats its status at least five times a second
MAX_ENDINGS = 50  # the latest, since the page asks for them ten times a second


class Control(StrEnum):
    """The page's buttons. All but START get their keys from the teleoperation file."""

    TAKE = auto()
    DISCARD = auto()
    REDO = auto()
    UNDO = auto()
    NEXT = auto()
    CLUTCH = auto()
    CALIBRATE = auto()
    TAKEOVER = auto()
    START = auto()
    ENABLE = auto()  # whichever of reset, enable and guide comes next
    STOP = auto()
    PROCEED = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    VOID = auto()
    RETRACT = auto()


class Source(StrEnum):
    """The nodes that repeat a status."""

    ROBOT = auto()
    RECORDER = auto()
    TELEOP = auto()
    SEQUENCER = auto()
    RUNNER = auto()
    TRIAL = auto()


@dataclass(frozen=True)
class _Heard:
    at: float
    status: Message


class Board:
    """`now` is in seconds on a steady clock. Nothing that has grown old is passed on as true."""

    def __init__(self, teleop: Teleop | None) -> None:
        self._devices = teleop and _devices(teleop)
        # The server's thread reads these, so they are replaced rather than changed.
        self._heard: dict[Source, _Heard] = {}
        self._endings: list[dict[str, Any]] = []
        self._steering: dict[str, Any] | None = None

    def hear(self, source: Source, status: Message, now: float) -> None:
        before = self.fresh(source, now)
        if source == Source.SEQUENCER and status != before:
            self._steering = None  # it was of another sub-task, or from before a pause
        if source == Source.RUNNER and status.code:
            earlier = [each for each in self._endings if each["rollout"] != status.rollout]
            self._endings = [*earlier, _plain(status)][-MAX_ENDINGS:]
        self._heard = self._heard | {source: _Heard(now, status)}

    def hear_steering(self, state: Message) -> None:
        fields = ("subtask", "terminal", "score", "threshold")
        self._steering = {name: _plain(getattr(state, name)) for name in fields}

    def fresh(self, source: Source, now: float) -> Message | None:
        heard = self._heard.get(source)
        return heard.status if heard and now - heard.at < SILENT_S else None

    def state(self, now: float) -> dict[str, Any]:
        """In JSON's types. A source is None before its first status, and while it is `silent`."""
        heard = self._heard
        state: dict[str, Any] = {source: _plain(self.fresh(source, now)) for source in Source}
        if robot := state[Source.ROBOT]:
            step = State(robot["state"]).next_command(self._wants_guiding)
            last_step = State.DISABLED.next_command(self._wants_guiding)
            robot |= {"state": State(robot["state"]).label, "step": step, "last_step": last_step}
        if recorder := state[Source.RECORDER]:
            recorder["problems"] = problems([StreamReport(**each) for each in recorder["streams"]])
        return state | {
            "silent": [source for source in heard if state[source] is None],
            "steering": self._steering,
            "endings": self._endings,
            "devices": self._devices,
        }

    def enabling_command(self, now: float) -> Command:
        if (robot := self.fresh(Source.ROBOT, now)) is None:
            raise SkillWeaveError("No word from the robot. Wait for it, or see the terminal.")
        return State(robot.state).next_command(self._wants_guiding)

    def is_paused(self, now: float) -> bool:
        sequencer = self.fresh(Source.SEQUENCER, now)
        return sequencer is not None and bool(sequencer.paused)

    def require_allowed(self, control: Control) -> None:
        starts_takes = control in (Control.TAKE, Control.REDO, Control.NEXT)
        if starts_takes and Source.SEQUENCER in self._heard:
            raise SkillWeaveError("While a task runs, takes begin when you take over.")

    @property
    def _wants_guiding(self) -> bool:
        recorder = self._heard.get(Source.RECORDER)
        return recorder is not None and recorder.status.modality == "kinesthetic"


def _devices(teleop: Teleop) -> dict[str, Any]:
    tracks_hand = teleop.fingers.camera is not None
    has_clutch = tracks_hand or teleop.wrist.device != "keyboard"
    keys = teleop.model_dump(include={"keys", "jog_keys"})
    return keys | {"tracks_hand": tracks_hand, "has_clutch": has_clutch}


def _plain(value: Any) -> Any:
    """A message in JSON's types."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: _plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
