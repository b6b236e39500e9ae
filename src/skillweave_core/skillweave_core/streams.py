"""Whether a recording's streams are fit to train on: rates, gaps, skew and frozen pictures."""

import math
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import MAX_BRIDGED_GAP_S
from skillweave_core.joint_groups import JointGroups, group_stream
from skillweave_core.messages import Message, seconds
from skillweave_core.robot import Robot

SLOW_SHARE = 0.9  # of the robot's rate
NOTED_GAP_S, MAX_GAP_S = 0.15, 0.5
MAX_LATE_START_S = 3.0  # `ros2 bag record` finds its topics one by one
MAX_SKEW_S = 0.25  # a camera's stamp may rightly lie 0.1 s before its arrival
FROZEN_TRAVEL = 0.1  # rad; a picture that outlasts this much of the arm's motion is frozen


@dataclass(frozen=True)
class StreamReport:
    """`skew_s` is how much longer than the arm's states its samples take from stamp to arrival.

    A `problem` spoils the recording if `is_fault`, and is only worth a warning otherwise.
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
    received: "array[float]" = field(default_factory=lambda: array("d"))
    stamps: "array[float]" = field(default_factory=lambda: array("d"))
    # For a camera: its latest picture, and the arm's angles once that picture had begun to repeat.
    picture: bytes = b""
    changed_at: float = -math.inf
    arm_since: Floats | None = None
    frozen_at: float = -math.inf


class StreamWatch:
    """Takes the messages on the robot file's topics, in the order received. Times are seconds."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        states, commands = robot.topics.joint_states, robot.topics.joint_commands
        self._joints = {topic: JointGroups(robot, topic) for topic in (states, commands)}
        joint_streams = [name for groups in self._joints.values() for name in groups.slices]
        self._logs = {name: _Log() for name in [*robot.cameras.values(), *joint_streams]}
        self._first, self._last = math.inf, -math.inf

    @property
    def joints(self) -> Floats:
        """The latest measured angles."""
        return self._joints[self._robot.topics.joint_states].angles

    @property
    def commands(self) -> Floats:
        return self._joints[self._robot.topics.joint_commands].angles

    @property
    def has_all_joints(self) -> bool:
        return not self._joints[self._robot.topics.joint_states].unheard

    def add(self, topic: str, message: Message, received: float) -> None:
        if topic in self._joints:
            samples = [(stream, stamp) for stream, stamp, _ in self._joints[topic].add(message)]
        elif topic in self._logs:
            samples = [(topic, seconds(message.header.stamp))]
            self._compare_picture(topic, message, received)
        else:
            return
        self._first, self._last = min(self._first, received), max(self._last, received)
        for stream, stamp in samples:
            log = self._logs[stream]
            if not log.stamps or stamp > log.stamps[-1]:  # no frame would take any other
                log.received.append(received)
                log.stamps.append(stamp)

    def forget_before(self, time: float) -> None:
        for log in self._logs.values():
            count = bisect_left(log.received, time)
            del log.received[:count], log.stamps[:count]

    def report(self, since: float | None = None, until: float | None = None) -> list[StreamReport]:
        """On what arrived between two times, which default to the first and last arrivals."""
        since = self._first if since is None else since
        until = self._last if until is None else until
        times = {}
        for name, log in self._logs.items():
            start = bisect_left(log.received, since)
            times[name] = np.array([log.received[start:], log.stamps[start:]])
        delays = {name: float(np.median(t[0] - t[1])) for name, t in times.items() if t.size}
        usual = delays.get(group_stream(self._robot.topics.joint_states, "arm"))
        reports = []
        for name, (received, stamps) in times.items():
            if len(stamps) < 2:
                silence = self._silence(name)
                reports.append(StreamReport(name, len(stamps), problem=silence, is_fault=True))
            else:
                skew = 0.0 if usual is None else delays[name] - usual
                reports.append(self._report(name, received, stamps, since, until, skew))
        return reports

    def _report(
        self, name: str, received: Floats, stamps: Floats, since: float, until: float, skew: float
    ) -> StreamReport:
        rate, gap = (len(stamps) - 1) / float(np.ptp(stamps)), float(np.diff(stamps).max())
        # Commands may come only while somebody is driving.
        if name not in self._joints[self._robot.topics.joint_commands].slices:
            gap = max(gap, until - received[-1], received[0] - since - MAX_LATE_START_S)
        silent = f"is silent for {gap:.2f} s. Check its cable, and the computer's load."
        slow = f"runs at {rate:.0f} Hz, not {self._robot.rate_hz:g}. Check its settings and light."
        findings = [
            (gap > MAX_GAP_S, silent, True),
            (self._logs[name].frozen_at >= since, "is frozen. Restart its camera.", True),
            (abs(skew) > MAX_SKEW_S, f"is skewed by {skew:+.2f} s. Synchronise the clocks.", True),
            (rate < 1 / MAX_BRIDGED_GAP_S, slow, True),
            (rate < SLOW_SHARE * self._robot.rate_hz, slow, False),
            (gap > NOTED_GAP_S, silent, False),
        ]
        problem, is_fault = next(
            ((f"{name} {words}", is_fault) for holds, words, is_fault in findings if holds),
            ("", False),
        )
        return StreamReport(name, len(stamps), rate, float(gap), skew, problem, is_fault)

    def _silence(self, name: str) -> str:
        groups = self._joints.get(name.partition(" ")[0])
        if groups is not None:
            wanted = self._robot.joint_names[groups.slices[name]]
            if missing := [joint for joint in wanted if joint in groups.unheard]:
                return f"{name} lacks {', '.join(missing)}. Check its source and the joints' names."
        return f"{name} is silent, or its stamps stand still. Check that its source is running."

    def _compare_picture(self, topic: str, message: Message, received: float) -> None:
        picture, log = message.data.tobytes(), self._logs[topic]
        if picture != log.picture:
            log.picture, log.changed_at, log.arm_since = picture, received, None
        # Measured from a little later, when the joints that belong to the picture have come.
        elif received > log.changed_at + MAX_SKEW_S and self.has_all_joints:
            arm = self.joints[self._robot.arm_slice]
            log.arm_since = arm if log.arm_since is None else log.arm_since
            if np.abs(arm - log.arm_since).max() > FROZEN_TRAVEL:
                log.frozen_at = received


def problems(reports: list[StreamReport], faults_only: bool = False) -> list[str]:
    return [r.problem for r in reports if r.problem and (r.is_fault or not faults_only)]
