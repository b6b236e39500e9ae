"""One pass over an episode: its joints over time, what is wrong with it, and what it is like."""

import hashlib
import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.bags import Bag
from skillweave_core.joint_groups import group_streams
from skillweave_core.looks import CameraSampler, Look, look_alike_cameras
from skillweave_core.messages import Message
from skillweave_core.motion import MotionDetector, idle_motion
from skillweave_core.readings import held_commands
from skillweave_core.robot import Robot
from skillweave_core.streams import StreamWatch, problems
from skillweave_core.traits import Traits

CORRECTION = "correction"  # the note on an episode that begins where an operator took over
NO_OVERLAP = "Its streams never run at the same time."
MAX_CLOCK_STEP_S = 0.05
LONG_PAUSE_S = 2.0  # or three ticks
LAGS_S = np.linspace(-0.5, 1, 151)
LAG_SAMPLES, LAG_TRAVEL = 200, 0.1  # rad; less tells nothing of the lag
LAG_MISFIT = 0.05  # the share of the motion's variance that a mere delay may leave unexplained
NOTED_BEYOND_RANGE = 0.1  # rad


class Survey:
    """`faults` make the episode unfit to train on or to move a robot by. `warnings` do not.

    `samples` holds each stream's stamps and positions, with commands held through their pauses.
    """

    def __init__(
        self, bag: Bag, robot: Robot, messages: Iterable[tuple[str, Message, float]], step_s: float
    ) -> None:
        """`step_s` is by how much the recorder's clock was set back while it recorded."""
        self._robot, self._path, self._is_cut_off = robot, bag.path, bag.is_cut_off
        self._is_correction = CORRECTION in bag.notes
        self._cameras = {topic: CameraSampler(topic, robot) for topic in robot.cameras.values()}
        watch = StreamWatch(robot)
        for topic, message, received in messages:
            watch.add(topic, message, received)
            if topic in self._cameras:
                self._cameras[topic].add(message, watch.joints)
        self.streams = watch.verdict()
        self.samples = {stream.name: watch.samples(stream.name) for stream in self.streams}
        self._states = list(group_streams(robot, robot.topics.joint_states))
        self._commands = list(group_streams(robot, robot.topics.joint_commands))
        for states, commands in zip(self._states, self._commands, strict=True):
            measured, told = self.samples[states], self.samples[commands]
            if len(measured.times) and len(told.times):
                self.samples[commands] = held_commands(told, measured, robot)
        self.faults = self._faults(step_s)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The stamps between which every stream runs."""
        times = [stream.times for stream in self.samples.values()]
        return (
            max(float(stamps[0]) if len(stamps) else math.inf for stamps in times),
            min(float(stamps[-1]) if len(stamps) else -math.inf for stamps in times),
        )

    def joints_at(self, stamps: Floats | float) -> Floats:
        """Measured, (..., joints). They are interpolated from every message, not only at frames."""
        return np.concatenate([self.samples[name].at(stamps) for name in self._states], axis=-1)

    def commands_at(self, stamps: Floats | float) -> Floats:
        return np.concatenate([self.samples[s].at(stamps) for s in self._commands], axis=-1)

    @cached_property
    def pauses(self) -> list[tuple[float, float]]:
        """The stamps between which neither joints nor commands move for long, amid the motion."""
        stamps = self._moments
        detector = MotionDetector(np.tile(idle_motion(self._robot), 2))
        both = np.hstack([self.joints_at(stamps), self.commands_at(stamps)])
        moves = stamps[[detector.has_moved(row) for row in both]]
        long = np.flatnonzero(np.diff(moves) > max(LONG_PAUSE_S, 3 * self._robot.period))
        return [(float(moves[at]), float(moves[at + 1])) for at in long]

    @cached_property
    def warnings(self) -> list[str]:
        found = problems([stream for stream in self.streams if not stream.is_fault])
        if self._is_cut_off:
            found.append("It is cut off, so training leaves out its last two seconds.")
        if self.faults:
            return found
        found += [warning for camera in self._cameras.values() for warning in camera.warnings()]
        found += look_alike_cameras(list(self._cameras.values()))
        if self.pauses and not self._is_correction:  # in which waiting is usual
            start, end = max(self.pauses, key=lambda pause: pause[1] - pause[0])
            found.append(
                f"It pauses for {end - start:.1f} s at {start - self.span[0]:.1f} s. Training cuts "
                "such pauses short, or the policy would learn to stand still."
            )
        return found + self._commands_beyond_range()

    @property
    def is_motionless(self) -> bool:
        """Whether the commands stay the same, so that there is nothing to learn."""
        commands = self.commands_at(self._moments)
        return bool((np.abs(commands - commands[0]) <= idle_motion(self._robot)).all())

    @property
    def looks(self) -> dict[str, Look]:
        return {camera: self._cameras[topic].look for camera, topic in self._robot.cameras.items()}

    @cached_property
    def traits(self) -> Traits:
        """Only for an episode without faults."""
        joints, cameras = self.joints_at(self._moments), self._robot.cameras
        looks, skews = self.looks, {stream.name: stream.skew_s for stream in self.streams}
        content = [joints, *(look.thumbnail for look in looks.values())]
        return Traits(
            path=self._path,
            is_correction=self._is_correction,
            span=self.span,
            start=joints[0],
            end=joints[-1],
            travel=np.ptp(joints, axis=0),
            lag_s=self._lag(),
            skews_s={camera: skews[topic] for camera, topic in cameras.items()},
            looks=looks,
            digest=hashlib.sha256(b"".join(part.tobytes() for part in content)).hexdigest(),
        )

    @property
    def _moments(self) -> Floats:
        """The arm's stamps, thinned to about a camera's rate."""
        stamps = self.samples[self._states[0]].times
        slots = np.round((stamps - stamps[0]) * self._robot.camera_rate_hz)
        return np.asarray(stamps[np.unique(np.r_[np.unique(slots, True)[1], len(stamps) - 1])])

    def _faults(self, step_s: float) -> list[str]:
        if step_s > MAX_CLOCK_STEP_S:  # which is the cause of whatever else seems wrong
            return [
                f"The recorder's clock was set back by {step_s:.2f} s while it recorded. Let the "
                "computer's time settle, and record again."
            ]
        found = problems(self.streams, faults_only=True)
        found += [camera.fault for camera in self._cameras.values() if camera.fault]
        if not found and self.span[0] > self.span[1]:
            found.append(NO_OVERLAP)
        return found

    def _commands_beyond_range(self) -> list[str]:
        robot, commands = self._robot, self.commands_at(self._moments)
        excess = np.abs(commands - commands.clip(*robot.ranges)).max(axis=0)
        is_beyond = excess > robot.tolerances(NOTED_BEYOND_RANGE, NOTED_BEYOND_RANGE)
        names = ", ".join(np.array(robot.joint_names)[is_beyond])
        words = f"Its commands leave the range of {names}, and a robot would stop short of them."
        return [words] if names else []

    def _lag(self) -> float:
        measured, told = self.samples[self._states[0]], self.samples[self._commands[0]]
        stamps = np.linspace(*self.span, LAG_SAMPLES)
        unit = self._robot.tolerances(1, 1)[self._robot.arm_slice]
        positions = measured.at(stamps)
        if (np.ptp(positions, axis=0) < LAG_TRAVEL * unit).all():
            return math.nan
        # The variance takes no notice of a steady sag.
        errors = ((told.at(stamps - LAGS_S[:, None]) - positions) / unit).var(axis=1).sum(axis=1)
        is_explained = errors.min() < LAG_MISFIT * (positions / unit).var(axis=0).sum()
        return float(LAGS_S[errors.argmin()]) if is_explained else math.nan
