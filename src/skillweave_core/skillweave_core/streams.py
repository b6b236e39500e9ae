"""Whether a recording's streams are fit to train on: rates, gaps, skew and frozen pictures."""

import math
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import MAX_BRIDGED_GAP_S
from skillweave_core.joint_groups import JointGroups, group_stream
from skillweave_core.messages import Message, decode_image, seconds
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.robot import Robot

SLOW_SHARE = 0.9  # of the robot's rate
# Gaps are lengthened for a slow robot: see `Robot.time_limit`.
NOTED_GAP_S, MAX_GAP_S = 0.15, 0.5
MAX_SKEW_S = 0.25  # a camera's stamp may rightly lie 0.1 s before its arrival
SETTLING_S = 0.3  # by which motion may trail its command, or lead its picture
# In radians: a picture that outlasts this much motion is frozen.
FROZEN_ARM_TRAVEL, FROZEN_HAND_TRAVEL = 0.1, 0.3
MAX_BEYOND_RANGE = 0.8  # rad; a limp thumb may rest well outside the range that it is sent to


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
    # The last time that its content was wrong, and how.
    flawed_at: float = -math.inf
    flaw: str = ""


@dataclass
class _Picture:
    """A camera's latest, and the joints once it had begun to repeat."""

    data: bytes = b""
    readable_layout: tuple[object, ...] = ()
    changed_at: float = -math.inf
    joints: Floats | None = None


class StreamWatch:
    """Takes the messages on the robot file's topics, in the order received. Times are seconds."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        states, commands = robot.topics.joint_states, robot.topics.joint_commands
        self._joints = {topic: JointGroups(robot, topic) for topic in (states, commands)}
        joint_streams = [name for groups in self._joints.values() for name in groups.slices]
        self._logs = {name: _Log() for name in [*robot.cameras.values(), *joint_streams]}
        self._pictures = {topic: _Picture() for topic in robot.cameras.values()}
        self._first, self._last = math.inf, -math.inf
        margin = robot.tolerances(MAX_BEYOND_RANGE, MAX_BEYOND_RANGE)
        self._allowed = robot.ranges + np.array([-margin, margin])
        self._frozen_travel = robot.tolerances(FROZEN_ARM_TRAVEL, FROZEN_HAND_TRAVEL)
        self._settling_s = SETTLING_S + robot.period
        self._motion = {
            stream: MotionDetector(idle_motion(robot)[joints])
            for stream, joints in self._joints[states].slices.items()
        }
        self._moved_at = array("d")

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
            for stream, stamp, angles in self._joints[topic].add(message):
                self._log(stream, stamp, received)
                self._check_angles(topic, stream, angles, received)
        elif topic in self._pictures:
            self._log(topic, seconds(message.header.stamp), received)
            self._check_picture(topic, message, received)

    def forget_before(self, time: float) -> None:
        del self._moved_at[: bisect_left(self._moved_at, time)]
        for name, log in self._logs.items():
            count = bisect_left(log.received, time)
            del log.received[:count], log.stamps[:count]
            # One stamp from the future must not shut out all that follow it.
            if count and not log.stamps and (topic := name.partition(" ")[0]) in self._joints:
                self._joints[topic] = JointGroups(self._robot, topic)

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
        # A recorder finds its topics one by one, and commands may come only while somebody drives.
        # So those silences count only if the robot moved meanwhile.
        gaps, tail = np.diff(stamps), until - received[-1]
        limit, settling = self._robot.time_limit, self._settling_s
        head = received[0] - since if self._moved_within(since - settling, received[0]) else 0.0
        silent = "is silent for {:.2f} s. Check its cable, and the computer's load."
        if name in self._joints[self._robot.topics.joint_commands].slices:
            long = np.flatnonzero(gaps > limit(MAX_GAP_S))
            pauses = [at for at in long if not self._moved_within(*received[at : at + 2])]
            gaps = np.delete(gaps, pauses) if len(pauses) < len(gaps) else gaps
            tail = tail if self._moved_within(received[-1], until + settling) else 0.0
            silent = "is silent for {:.2f} s while the robot moves. Publish it all the time."
        rate, gap, log = 1 / float(gaps.mean()), max(gaps.max(), head, tail), self._logs[name]
        is_camera = name in self._pictures
        wanted = self._robot.camera_rate_hz if is_camera else self._robot.rate_hz
        advice = "its settings and light" if is_camera else "its driver's rate, and the load"
        slow = f"runs at {round(rate, 1 if rate < 10 else 0):g} Hz, not {wanted:g}. Check {advice}."
        findings = [
            (log.flawed_at >= since, log.flaw, True),
            (gap > limit(MAX_GAP_S), silent.format(gap), True),
            (abs(skew) > MAX_SKEW_S, f"is skewed by {skew:+.2f} s. Synchronise the clocks.", True),
            (rate < 1 / limit(MAX_BRIDGED_GAP_S), slow, True),
            (rate < SLOW_SHARE * wanted, slow, False),
            (gap > limit(NOTED_GAP_S), silent.format(gap), False),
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

    def _moved_within(self, start: float, end: float) -> bool:
        times, settling = self._moved_at, self._settling_s
        return bisect_left(times, start + settling) < bisect_left(times, end - settling)

    def _log(self, stream: str, stamp: float, received: float) -> None:
        self._first, self._last = min(self._first, received), max(self._last, received)
        log = self._logs[stream]
        if not log.stamps or stamp > log.stamps[-1]:  # no frame would take any other
            log.received.append(received)
            log.stamps.append(stamp)

    def _check_angles(self, topic: str, stream: str, angles: Floats, received: float) -> None:
        joints, log = self._joints[topic].slices[stream], self._logs[stream]
        lower, upper = self._allowed[:, joints]
        if (beyond := (angles < lower) | (angles > upper)).any():
            name, angle = self._robot.joint_names[joints][beyond.argmax()], angles[beyond][0]
            log.flawed_at = received
            log.flaw = f"has {name} at {angle:.2f}, out of its range. Check the units and the zero."
        if stream in self._motion and self._motion[stream].has_moved(angles):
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


def problems(reports: list[StreamReport], faults_only: bool = False) -> list[str]:
    return [r.problem for r in reports if r.problem and (r.is_fault or not faults_only)]
