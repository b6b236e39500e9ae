"""A sitting of demonstrations: takes are started, checked and saved, and none is ever deleted."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skillweave_collect.take import FULL_DISK, Take, is_nearly_full, rescue
from skillweave_core.arrays import Floats
from skillweave_core.bags import Record, bag_notes
from skillweave_core.episode import CORRECTION, deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.kinematics import Kinematics
from skillweave_core.messages import CAMERA_INFO, POSE, TRUE_STATE_TOPIC
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.robot import Robot
from skillweave_core.streams import StreamReport, StreamWatch, problems
from skillweave_core.task import Subtask
from skillweave_hw.gate import State

HEALTH_WINDOW_S, HEALTH_WINDOW_TICKS = 2.0, 10  # whichever is longer
BOUNCE_S = 0.5  # a second press this soon after a save is a slip of the foot
REDO_PAUSE_S = 5.0  # to set the scene again
MIN_TAKE_S, MAX_TAKE_S = 0.5, 1200.0
STATE_FOR = {"teleop": State.ENABLED, "kinesthetic": State.GUIDED}


@dataclass
class _Running:
    take: Take
    began: float
    motion: MotionDetector
    has_moved: bool = False
    lapse: str = ""  # the robot left its state, however briefly
    lowest_grip: Floats = field(default_factory=lambda: np.full(3, math.inf))


@dataclass(frozen=True)
class _Ended:
    path: Path
    fault: str


class Recorder:
    """`subtasks` share one modality, and `now` is in seconds on the records' clock.

    A command that cannot be obeyed raises. `message` tells what last happened. If the takes
    `are_corrections`, they are teleoperated and begin in mid-task, whatever the sub-task.
    `successors` names, for each sub-task, the one into which a take of it may run on.
    """

    def __init__(
        self,
        robot: Robot,
        subtasks: list[Subtask],
        folder: TaskFolder,
        are_corrections: bool = False,
        successors: Mapping[str, Subtask] | None = None,
    ) -> None:
        self._successors = successors or {}
        self._cut_from: Subtask | None = None  # with which a take that was cut began
        self._are_corrections = are_corrections
        self.subtask = subtasks[0]
        self.takes_ended = 0
        self.message, self.failed = "No take yet.", False
        self._robot = robot
        self._subtasks = subtasks
        self._folder = folder
        self._kinematics = Kinematics(robot) if robot.has_kinematics else None
        self._health_window_s = max(HEALTH_WINDOW_S, HEALTH_WINDOW_TICKS * robot.period)
        self._watch = StreamWatch(robot)
        self._robot_state, self._robot_cause = State.DISABLED, ""
        self._running: _Running | None = None
        self._just_saved: _Ended | None = None
        self._discarded: list[_Ended] = []
        self._redo_at, self._ended_at = math.inf, -math.inf
        for subtask in subtasks:
            require_modality(folder, subtask)
            self._rescue(subtask)

    @property
    def is_recording(self) -> bool:
        return self._running is not None

    @property
    def has_moved(self) -> bool:
        """In the running take."""
        return self._running is not None and self._running.has_moved

    @property
    def modality(self) -> str:
        return "teleop" if self._are_corrections else self.subtask.modality

    @property
    def count(self) -> int:
        return len(self._folder.episodes(self.subtask.name))

    def seconds(self, now: float) -> float:
        return now - self._running.began if self._running else 0.0

    def health(self, now: float) -> list[StreamReport]:
        return self._watch.report(now - self._health_window_s, now)

    def hear(self, record: Record) -> None:
        if running := self._running:
            running.take.add(record)
        if record.kind in (POSE, CAMERA_INFO) or record.topic == TRUE_STATE_TOPIC:
            return
        message = deserialise(record)
        self._watch.add(record.topic, message, record.received)
        if running and not running.has_moved:
            running.has_moved = running.motion.has_moved(self._watch.commands)

    def heed(self, state: State, cause: str) -> None:
        self._robot_state, self._robot_cause = state, cause
        if running := self._running:
            running.lapse = running.lapse or self._wrong_state()

    def supervise(self, now: float) -> None:
        """Call this several times a second. It ends a take that cannot go on."""
        if (running := self._running) is None:
            self._watch.forget_before(now - self._health_window_s)
            if now >= self._redo_at:
                with self.telling_of_failure():
                    self.start(now)
            return
        if self._kinematics is not None:
            tool, *tips = self._kinematics.outer_points(self._watch.joints)
            grip = np.mean(tips or [tool], axis=0)
            if grip[2] < running.lowest_grip[2]:
                running.lowest_grip = grip
        too_long = f"A take may last {MAX_TAKE_S:g} s." if self.seconds(now) > MAX_TAKE_S else ""
        if cause := running.take.failure or too_long or running.lapse or self._hindrance():
            self.interrupt(now, cause)

    def interrupt(self, now: float, cause: str) -> None:
        """Keep the running take, if any, but out of training."""
        if self._running is not None:
            with self.telling_of_failure():
                self._keep_out(self._end(now, {"interrupted": "yes"}).path, cause)

    def restart_streams(self, now: float, cause: str) -> None:
        """For when the stamps so far no longer count."""
        self.interrupt(now, cause)
        self._watch, self._redo_at = StreamWatch(self._robot), math.inf

    def start(self, now: float) -> None:
        self._redo_at = math.inf
        if self._running is not None:
            raise SkillWeaveError("A take is running. Save or discard it first.")
        if cause := self._hindrance() or " ".join(problems(self.health(now), faults_only=True)):
            raise SkillWeaveError(f"Not started. {cause}")
        name = self.subtask.name
        episode = self._folder.next_episode(name)
        notes = {"modality": self.modality} | ({CORRECTION: "yes"} if self._are_corrections else {})
        path = self._folder.on_shelf(episode, "recording")
        take = Take(path, notes, compresses=not self._robot.record_raw_pictures)
        motion = MotionDetector(idle_motion(self._robot))
        motion.has_moved(self._watch.commands)
        self._running, self._just_saved = _Running(take, now, motion), None
        self.tell(f"Recording {name}.")

    def save(self, now: float) -> None:
        if (running := self._running) is None:
            raise SkillWeaveError("No take is running. Start one first.")
        warnings = problems(self._watch.verdict(running.began, now))
        if self.seconds(now) > self.subtask.time_limit_s:
            warnings.append("It took longer than the task file's time_limit_s allows a policy.")
        ended = self._end(now, {})
        if ended.fault:
            self._keep_out(ended.path, ended.fault)
            raise SkillWeaveError(self.message)
        self._just_saved = _Ended(self._folder.include(ended.path), fault="")
        count = len(self._folder.episodes(ended.path.parent.name))
        self.tell(" ".join([f"Saved {ended.path.name}: that makes {count}.", *warnings]))

    def start_or_save(self, now: float) -> None:
        if self._running is not None:
            self.save(now)
        elif abs(now - self._ended_at) > BOUNCE_S:
            self.start(now)

    def discard(self, now: float) -> None:
        if self._redo_at < math.inf:
            self._redo_at = math.inf
            self.tell("The next take waits for you.")
            return
        notes = {"interrupted": "yes"} if self._are_corrections else {}
        ended = self._end(now, notes) if self._running else self._just_saved
        # Only the last take, so that a second tap on the pedal costs no good one.
        self._just_saved = None
        if ended is None or not ended.path.exists():
            raise SkillWeaveError("Nothing to discard. Exclude older episodes under Review.")
        self._discarded.append(_Ended(self._folder.exclude(ended.path, "Discarded."), ended.fault))
        self.tell(f"Discarded {ended.path.name}. Undo brings it back.")

    def redo(self, now: float) -> None:
        if self._redo_at == math.inf:
            self.discard(now)
            self._redo_at = now + REDO_PAUSE_S
            self.tell(f"{self.message} The next take starts in {REDO_PAUSE_S:g} s.")

    def undo(self, now: float) -> None:
        if not self._discarded or not (ended := self._discarded.pop()).path.exists():
            raise SkillWeaveError("Nothing to undo. Include older takes under Review.")
        self._redo_at = math.inf
        if ended.fault:
            raise SkillWeaveError(f"{ended.path.name} stays out of training. {ended.fault}")
        count = len(self._folder.episodes(self._folder.include(ended.path).parent.name))
        self.tell(f"{ended.path.name} is back: that makes {count}.")

    def next_subtask(self, now: float) -> None:
        if self._running is not None:
            self._cut(now)
            return
        self.subtask = self._subtasks[
            (self._subtasks.index(self.subtask) + 1) % len(self._subtasks)
        ]
        self._just_saved, self._redo_at = None, math.inf
        self.tell(f"Now {self.subtask.name}, which has {self.count}.")

    def _cut(self, now: float) -> None:
        """Save the running take, and go straight on with one of the next sub-task."""
        first, name = self._cut_from or self.subtask, self.subtask.name
        if (successor := self._successors.get(name)) is None:
            raise SkillWeaveError(
                f"A take is running, and no {self.modality} sub-task of this sitting follows "
                f"{name}. Save or discard it first."
            )
        if self.seconds(now) < MIN_TAKE_S:  # a slip of the foot
            return
        self.save(now)
        saved, self.subtask = self.message, successor
        try:
            self.start(now)
        except (SkillWeaveError, OSError):
            self.subtask = first
            raise
        self._cut_from = first
        self.tell(f"{saved} {self.message}")

    def _end(self, now: float, notes: dict[str, str]) -> _Ended:
        running, self._running = self._running, None
        self.subtask, self._cut_from = self._cut_from or self.subtask, None
        assert running is not None
        self.takes_ended, self._ended_at = self.takes_ended + 1, now
        faults = problems(self._watch.verdict(running.began, now), faults_only=True)
        if now - running.began < MIN_TAKE_S or not running.has_moved:
            faults = ["The robot did not move, or the take was too short."]
        if np.isfinite(running.lowest_grip).all():
            notes = notes | {"lowest_grip": " ".join(f"{x:.4f}" for x in running.lowest_grip)}
        if not running.take.finish(notes):
            raise SkillWeaveError(
                f"{running.take.failure} What was written of {running.take.path.name} is kept, "
                "and is recovered when the recorder next starts."
            )
        return _Ended(running.take.path, running.take.failure or running.lapse or " ".join(faults))

    @contextmanager
    def telling_of_failure(self) -> Iterator[None]:
        try:
            yield
        except (SkillWeaveError, OSError) as error:
            self.tell(str(error), failed=True)

    def _hindrance(self) -> str:
        return FULL_DISK if is_nearly_full(self._folder.root) else self._wrong_state()

    def _wrong_state(self) -> str:
        if self._robot_state == State.SETTING_SCENE:
            return "The scene is being set. Start the take once that is done."
        if self._robot_state != (needed := STATE_FOR[self.modality]):
            state = self._robot_state.label
            return f"The robot is {state}, not {needed.label}. {self._robot_cause}".strip()
        return ""

    def _rescue(self, subtask: Subtask) -> None:
        for take in self._folder.episodes(subtask.name, "recording"):
            try:
                holds_anything = rescue(take)
            except OSError as error:
                self.tell(f"{take} is kept, but cannot be recovered yet: {error.strerror}.", True)
                continue
            outcome = "this is what was recovered" if holds_anything else "nothing was written"
            self._keep_out(take, f"The recorder ended in mid-take, and {outcome}.")

    def _keep_out(self, take: Path, reason: str) -> None:
        self._folder.exclude(take, reason)
        self.tell(f"{take.name} is kept, but out of training. {reason}", failed=True)

    def tell(self, message: str, failed: bool = False) -> None:
        self.message, self.failed = message, failed


def require_modality(folder: TaskFolder, subtask: Subtask) -> None:
    """Training treats the two kinds of demonstration differently, so they must not be mixed."""
    for episode in folder.episodes(subtask.name):
        notes = bag_notes(episode)
        # A rollout that was copied here had nobody in view, and suits either.
        modality = notes.get("modality", "policy")
        if modality not in ("policy", subtask.modality) and CORRECTION not in notes:
            raise SkillWeaveError(
                f"{episode} is {modality}, but the task file has {subtask.modality}. Move those "
                "episodes away, or give the task another name."
            )
