"""Whether a recording's streams are fit to train on: rates, gaps, skew and frozen pictures."""

import math
import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field, replace

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.joint_groups import JointGroups, group_stream
from skillweave_core.messages import Message, decode_image, seconds
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.readings import GroupReadings, held_commands
from skillweave_core.robot import Robot
from skillweave_core.stamps import MAX_GAP_S, bridged_gap, in_order, is_news
from skillweave_core.targets import JointTargets

SLOW_SHARE = 0.9  # of the robot's rate
NOTED_GAP_S = 0.15  # longer for a slow robot: see `Robot.time_limit`
MAX_SKEW_S = 0.25  # a camera's stamp may rightly lie 0.1 s before its arrival
MAX_STRAY_STAMPS = 3  # in a row; more are a clock that was set
SETTLING_S = 0.3  # by which motion may trail its command, or lead its picture
# In radians: a picture that outlasts this much motion is frozen.
FROZEN_ARM_TRAVEL, FROZEN_HAND_TRAVEL = 0.1, 0.3
MAX_BEYOND_RANGE = 0.8  # rad; a limp thumb may rest well outside the range that it is sent to

CAMERA_ADVICE = "Check its settings and light."
JOINT_ADVICE = "Check the rate of its driver or controller."
LOAD_ADVICE = "Cameras and joints are slow alike, so lighten the computer's load."


@dataclass(frozen=True)
class StreamReport:
    """`skew_s` is how much longer than the arm's states its samples take from stamp to arrival.

    A `problem` begins with the stream's name. It spoils the recording if `is_fault`, and is only
    worth a warning otherwise.
    """

    name: str
    count: int
    rate_hz: float = 0.0
    longest_gap_s: float = 0.0
    skew_s: float = 0.0
    problem: str = ""
    is_fault: bool = False


@dataclass
class _Log:
    width: int = 0  # the positions in each sample
    received: "array[float]" = field(default_factory=lambda: array("d"))
    stamps: "array[float]" = field(default_factory=lambda: array("d"))
    positions: "array[float]" = field(default_factory=lambda: array("d"))
    # The last time that its content was wrong, and how.
    flawed_at: float = -math.inf
    flaw: str = ""

    def times(self, since: float) -> Floats:
        """Of receipt and by the stamps, (2, samples)."""
        start = bisect_left(self.received, since)
        return np.array([self.received[start:], self.stamps[start:]])


@dataclass
class _Picture:
    """A camera's latest, and the joints once it had begun to repeat."""

    data: bytes = b""
    readable_layout: tuple[object, ...] = ()
    changed_at: float = -math.inf
    joints: Floats | None = None


class _GroupMotion:
    """When a group of joints moved other than towards its latest command."""

    def __init__(self, idle: Floats) -> None:
        self.strayed_at = array("d")
        self._idle, self._detector = idle, MotionDetector(idle)
        self._command: Floats | None = None
        self._least_error: Floats | float = math.inf

    def command(self, positions: Floats) -> None:
        self._command, self._least_error = positions, math.inf

    def has_moved(self, positions: Floats, received: float) -> bool:
        if not self._detector.has_moved(positions):
            return False
        if self._command is not None:
            error = np.abs(positions - self._command)
            self._least_error = np.minimum(self._least_error, error)
        if self._command is None or (error > self._least_error + 2 * self._idle).any():
            self.strayed_at.append(received)
        return True


class StreamWatch:
    """Takes the messages on the robot file's topics, in the order received. Times are seconds."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._states = JointGroups(robot, robot.topics.joint_states)
        self._commands = JointGroups(robot, robot.topics.joint_commands)
        self._joints = {groups.topic: groups for groups in (self._states, self._commands)}
        self._pictures = {topic: _Picture() for topic in robot.cameras.values()}
        self._logs = {topic: _Log() for topic in self._pictures}
        for stream, joints in (self._states.slices | self._commands.slices).items():
            self._logs[stream] = _Log(width=joints.stop - joints.start)
        self._pairs = list(zip(self._states.slices, self._commands.slices, strict=True))
        self._motion: dict[str, _GroupMotion] = {}
        for pair in self._pairs:
            idle = idle_motion(robot)[self._states.slices[pair[0]]]
            self._motion |= dict.fromkeys(pair, _GroupMotion(idle))
        self._moved_at = array("d")
        self._first, self._last = math.inf, -math.inf
        margin = robot.tolerances(MAX_BEYOND_RANGE, MAX_BEYOND_RANGE)
        self._allowed = robot.ranges + np.array([-margin, margin])
        self._frozen_travel = robot.tolerances(FROZEN_ARM_TRAVEL, FROZEN_HAND_TRAVEL)
        self._settling_s = SETTLING_S + robot.period

    @property
    def joints(self) -> Floats:
        """The latest measured positions."""
        return self._states.angles

    @property
    def commands(self) -> Floats:
        return self._commands.angles

    @property
    def has_all_joints(self) -> bool:
        return not self._states.unheard

    def add(self, topic: str, message: Message, received: float) -> None:
        if topic in self._joints:
            for stream, stamp, angles in self._joints[topic].add(message):
                self._log(stream, stamp, received)
                self._logs[stream].positions.frombytes(angles.tobytes())
                self._check_angles(topic, stream, angles, received)
        elif topic in self._pictures:
            stamp, earlier = seconds(message.header.stamp), self._logs[topic].stamps
            if not earlier or is_news(stamp, earlier[-1], self._robot):
                self._log(topic, stamp, received)
            self._check_picture(topic, message, received)

    def forget_before(self, time: float) -> None:
        for times in (self._moved_at, *(motion.strayed_at for motion in self._motion.values())):
            del times[: bisect_left(times, time)]
        for log in self._logs.values():
            count = bisect_left(log.received, time)
            del log.received[:count], log.stamps[:count], log.positions[: count * log.width]

    def samples(self, stream: str, since: float = -math.inf) -> JointTargets:
        """A stream's samples in order, without the stray ones. A camera's hold no positions."""
        log = self._logs[stream]
        received, stamps = log.times(since)
        positions = np.array(log.positions[len(log.positions) - len(stamps) * log.width :])
        kept = in_order(received, stamps, self._robot)
        return JointTargets(stamps[kept], positions.reshape(len(stamps), log.width)[kept])

    def report(self, since: float | None = None, until: float | None = None) -> list[StreamReport]:
        """How the streams ran between two times, which default to the first and last arrivals."""
        since = self._first if since is None else since
        until = self._last if until is None else until
        times = {name: log.times(since) for name, log in self._logs.items()}
        delays = {name: float(np.median(t[0] - t[1])) for name, t in times.items() if t.size}
        usual = delays.get(group_stream(self._states.topic, "arm"))
        reports = []
        for name, (received, stamps) in times.items():
            # One command may do for a whole recording, such as to close the hand.
            if len(stamps) < (1 if name in self._commands.slices else 2):
                silence = self._silence(name)
                reports.append(StreamReport(name, len(stamps), problem=silence, is_fault=True))
            else:
                skew = 0.0 if usual is None else delays[name] - usual
                reports.append(self._report(name, received, stamps, since, until, skew))
        return _blaming_the_load(reports)

    def verdict(self, since: float | None = None, until: float | None = None) -> list[StreamReport]:
        """As `report`, for a whole recording: readings that no joint could give are faults too."""
        reports = {report.name: report for report in self.report(since, until)}
        for states, commands in self._pairs:
            if reports[states].is_fault or reports[commands].is_fault:
                continue
            measured, told = (self.samples(s, since or -math.inf) for s in (states, commands))
            told = held_commands(told, measured, self._robot)
            readings = GroupReadings(self._robot, self._states.slices[states], measured, told)
            # Commands are judged by the states, and so only if those are sound.
            name, flaw = states, readings.flaw_in_states()
            name, flaw = (name, flaw) if flaw else (commands, readings.flaw_in_commands())
            if flaw:
                reports[name] = replace(reports[name], problem=f"{name} {flaw}", is_fault=True)
        return list(reports.values())

    def _report(
        self, name: str, received: Floats, stamps: Floats, since: float, until: float, skew: float
    ) -> StreamReport:
        robot, log, is_camera = self._robot, self._logs[name], name in self._pictures
        kept = in_order(received, stamps, robot)
        strays = np.diff(kept, prepend=-1, append=len(stamps)) - 1
        step_back = -np.diff(stamps).min(initial=0)
        received, stamps = received[kept], stamps[kept]
        gaps, gap = self._silences(name, received, stamps, since, until)
        rate = 1 / float(gaps.mean()) if len(gaps) else math.nan
        wanted = robot.camera_rate_hz if is_camera else robot.rate_hz
        slow = f"runs at {round(rate, int(rate < 10)):g} Hz, not {wanted:g}. "
        slow += CAMERA_ADVICE if is_camera else JOINT_ADVICE
        silent = f"is silent for {gap:.2f} s. Check its cable, and the computer's load."
        if name in self._commands.slices:
            silent = f"is silent for {gap:.2f} s while the robot moves. Publish it all the time."
        if (leap := (np.diff(stamps) - np.diff(received)).max(initial=0)) > 0.9 * gap:
            silent = f"has stamps that leap {leap:.2f} s ahead. Check its source's clock."
        backwards = f"has stamps that go back by {step_back:.2f} s. Check its source's clock."
        stray = f"has stray stamps, so {strays.sum()} of its messages are left out."
        findings = [
            (log.flawed_at >= since, log.flaw, True),
            (strays.max() > MAX_STRAY_STAMPS, backwards, True),
            (gap > robot.time_limit(MAX_GAP_S), silent, True),
            (abs(skew) > MAX_SKEW_S, f"is skewed by {skew:+.2f} s. Synchronise the clocks.", True),
            (rate < 1 / bridged_gap(robot), slow, True),
            (strays.any(), stray, False),
            (rate < SLOW_SHARE * wanted, slow, False),
            (gap > robot.time_limit(NOTED_GAP_S), silent, False),
        ]
        problem, is_fault = next(
            ((f"{name} {words}", is_fault) for holds, words, is_fault in findings if holds),
            ("", False),
        )
        rate = rate if len(gaps) else 0.0
        return StreamReport(name, len(stamps), rate, gap, skew, problem, is_fault)

    def _silences(
        self, name: str, received: Floats, stamps: Floats, since: float, until: float
    ) -> tuple[Floats, float]:
        """The gaps between stamps that count, and the longest silence, with those at either end.

        A recorder finds its topics one by one, and commands may be sent only when they change.
        So those silences count only if the robot moved meanwhile, and not as it was last told.
        """
        is_command, settling = name in self._commands.slices, self._settling_s
        moves = self._motion[name].strayed_at if is_command else self._moved_at

        def moved(start: float, end: float) -> bool:
            return bisect_left(moves, start + settling) < bisect_left(moves, end - settling)

        gaps, tail = np.diff(stamps), until - received[-1]
        head = received[0] - since if moved(since - settling, received[0]) else 0.0
        if is_command:
            long = np.flatnonzero(gaps > self._robot.time_limit(MAX_GAP_S))
            gaps = np.delete(gaps, [at for at in long if not moved(*received[at : at + 2])])
            tail = tail if moved(received[-1], until + settling) else 0.0
        return gaps, float(max(gaps.max(initial=0), head, tail))

    def _silence(self, name: str) -> str:
        groups = self._joints.get(name.partition(" ")[0])
        if groups is not None and groups.has_heard_a_message:
            wanted = self._robot.joint_names[groups.slices[name]]
            if missing := [joint for joint in wanted if joint in groups.unheard]:
                return f"{name} lacks {', '.join(missing)}. It must give positions, by these names."
        return f"{name} is silent, or its stamps stand still. Check that its source is running."

    def _log(self, stream: str, stamp: float, received: float) -> None:
        self._first, self._last = min(self._first, received), max(self._last, received)
        self._logs[stream].received.append(received)
        self._logs[stream].stamps.append(stamp)

    def _check_angles(self, topic: str, stream: str, angles: Floats, received: float) -> None:
        joints, log = self._joints[topic].slices[stream], self._logs[stream]
        lower, upper = self._allowed[:, joints]
        if (beyond := (angles < lower) | (angles > upper)).any():
            name, angle = self._robot.joint_names[joints][beyond.argmax()], angles[beyond][0]
            log.flawed_at = received
            log.flaw = f"has {name} at {angle:.2f}, out of its range. Check the units and the zero."
        elif topic == self._commands.topic:
            self._motion[stream].command(angles)
        elif self._motion[stream].has_moved(angles, received):
            self._moved_at.append(received)

    def _check_picture(self, topic: str, message: Message, received: float) -> None:
        data, latest, log = message.data.tobytes(), self._pictures[topic], self._logs[topic]
        # Decoding one picture of each layout is enough, and cheap. A cut-off JPEG ends differently.
        is_raw = hasattr(message, "step")
        layout = (message.encoding, len(data)) if is_raw else (data[:2], data[-2:])
        try:
            if layout != latest.readable_layout:
                decode_image(message)
                latest.readable_layout = layout
        except SkillWeaveError as error:
            log.flawed_at, log.flaw = received, f"has a bad image. {error}"
        if data != latest.data:
            latest.data, latest.changed_at, latest.joints = data, received, None
        elif received > latest.changed_at + self._settling_s and self.has_all_joints:
            latest.joints = self.joints if latest.joints is None else latest.joints
            if (np.abs(self.joints - latest.joints) > self._frozen_travel).any():
                log.flawed_at, log.flaw = received, "is frozen. Restart its camera."


def _blaming_the_load(reports: list[StreamReport]) -> list[StreamReport]:
    said = "".join(report.problem for report in reports)
    if CAMERA_ADVICE not in said or JOINT_ADVICE not in said:
        return reports
    return [
        replace(
            r,
            problem=r.problem.replace(CAMERA_ADVICE, LOAD_ADVICE).replace(
                JOINT_ADVICE, LOAD_ADVICE
            ),
        )
        for r in reports
    ]


def problems(reports: list[StreamReport], faults_only: bool = False) -> list[str]:
    """One for each kind of problem, however many streams have it. Faults come first."""
    alike: dict[str, list[StreamReport]] = {}
    for report in sorted(reports, key=lambda report: not report.is_fault):
        if report.problem and (report.is_fault or not faults_only):
            without_figures = re.sub(
                r" [-+]?\d[\d.]*", "", report.problem.removeprefix(report.name)
            )
            alike.setdefault(without_figures, []).append(report)
    sentences = []
    for first, *rest in alike.values():
        others = (
            "every stream" if len(rest) + 1 == len(reports) else ", ".join(r.name for r in rest)
        )
        sentences.append(f"{first.problem} The same goes for {others}." if rest else first.problem)
    return sentences
