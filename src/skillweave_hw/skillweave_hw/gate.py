"""Whether the robot may move: explicit enable, a latched stop, and slow moves to a pose."""

from collections.abc import Iterator
from enum import IntEnum, StrEnum, auto

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_hw.follower import TargetFollower

# In watchdog times. A source that is only slow may come back before it counts as lost.
SOURCE_LOST = 3
POSE_SPEED = 0.25  # rad/s, on average, for the joint that has furthest to go
POSE_GIVE_UP_S = 2.0
RESTING_SPEED = 1e-6  # rad/s
STOP_ON_REQUEST = "A stop was asked for."


class Command(StrEnum):
    """The values are the strings of the CommandRobot service, which says what each does."""

    ENABLE = auto()
    GUIDE = auto()
    STOP = auto()
    RESET = auto()
    RELEASE = auto()
    MOVE = auto()
    SPEED = auto()
    SET_SCENE = auto()
    RESUME = auto()
    RESUME_GUIDED = auto()

    @classmethod
    def named(cls, name: str) -> "Command":
        if name not in list(cls):
            raise SkillWeaveError(f"There is no command {name!r}. Ask for {', '.join(cls)}.")
        return cls(name)


class State(IntEnum):
    """The values are those of the RobotStatus message."""

    DISABLED = 0
    ENABLED = 1
    GUIDED = 2
    STOPPED = 3
    MOVING_TO_POSE = 4
    SETTING_SCENE = 5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")

    def next_command(self, wants_guiding: bool) -> Command:
        """One key leads from stopped to ready, a step at a time, and out of teach mode again."""
        if self == State.STOPPED:
            return Command.RESET
        return Command.GUIDE if wants_guiding and self != State.GUIDED else Command.ENABLE


class Gate:
    """The one way to the limiter, on every backend. `step` is called once per `period` seconds.

    A stop holds through `reset`, until `switch`. Setting a scene does neither, so whatever runs
    without a person can go from one attempt to the next, but never past a stop.
    """

    def __init__(self, robot: Robot, position: Floats, period: float) -> None:
        self.state = State.DISABLED
        self.cause = ""
        self._stop_holds = False
        self._robot = robot
        self._period = period
        self._follower = TargetFollower(robot, position, period)
        self.limiter = self._follower.limiter
        self._silence_s: float | None = None  # while a source has targets still to come
        self._pose_move: Iterator[Floats] | None = None
        self._source, self._source_heard = "", -np.inf

    def require_not_stopped(self) -> None:
        if self.state == State.STOPPED:
            raise SkillWeaveError(f"The robot is stopped. {self.cause} Reset it first.")

    def require_no_stop_holds(self) -> None:
        self.require_not_stopped()
        if self._stop_holds:
            raise SkillWeaveError("The robot was stopped, and is still disabled. Enable it first.")

    def require_at_rest(self) -> None:
        if np.abs(self.limiter.velocity).max() > RESTING_SPEED:
            raise SkillWeaveError("The robot is moving. Let it come to rest first.")

    def switch(self, state: State, position: Floats) -> None:
        """Enable or guide the robot, which is at rest at these commands."""
        self.require_not_stopped()
        self._let_go()
        self.limiter.restart(position)
        self.state, self._stop_holds = state, False

    def set_scene(self) -> None:
        """Brake, and follow nothing until the next `switch`."""
        self.require_no_stop_holds()
        self._let_go()
        self.state = State.SETTING_SCENE

    def place(self, position: Floats) -> None:
        """A simulated robot was put here. That enables it, unless a stop or a scene holds it."""
        self._let_go()
        self.limiter.restart(position)
        if not self._stop_holds and self.state != State.SETTING_SCENE:
            self.state = State.ENABLED

    def stop(self, cause: str) -> None:
        """Brake and stay stopped. The first cause is the one that is kept."""
        if self.state != State.STOPPED:
            self.state, self.cause = State.STOPPED, cause
        self._stop_holds = True
        self._let_go()

    def reset(self) -> None:
        if self.state == State.STOPPED:
            self.state, self.cause = State.DISABLED, ""

    def submit(self, targets: JointTargets, now: float, source: str = "") -> None:
        """Follow targets if enabled. Malformed ones stop the robot, and so does a second source."""
        if self.state != State.ENABLED:
            return
        is_recent = now < self._source_heard + self._follower.watchdog_s
        is_busy = self._silence_s is not None or is_recent
        try:
            self._follower.submit(targets, now)
        except SkillWeaveError as error:
            self.stop(str(error))
            return
        if is_busy and source != self._source:
            self.stop(f"Both {self._source!r} and {source!r} sent targets. End one of them.")
            return
        self._source, self._source_heard = source, now if len(targets.times) else -np.inf
        has_more = len(targets.times) > 0 and targets.times[-1] > now + self._robot.period * 2
        self._silence_s = 0.0 if has_more else None

    def move_to(self, pose: Floats) -> None:
        if self.state != State.ENABLED or self._silence_s is not None:
            raise SkillWeaveError("Enable the robot, and let any task end, before moving it.")
        if pose.shape != self._robot.home.shape or (pose != pose.clip(*self._robot.ranges)).any():
            raise SkillWeaveError("Give the pose one position for each joint, within its range.")
        self._let_go()
        self.state, self._pose_move = State.MOVING_TO_POSE, self._slowly_to(pose)

    def step(self, now: float) -> Floats:
        """The next command."""
        if self._pose_move is not None:
            if (target := next(self._pose_move, None)) is not None:
                return self.limiter.step(target)
            if self.state == State.MOVING_TO_POSE:
                self.state, self._pose_move = State.ENABLED, None
        if self._silence_s is not None:
            # Counted in steps, so that a pause of this very process is not blamed on the source.
            self._silence_s += self._period
            if self._silence_s > SOURCE_LOST * self._follower.watchdog_s:
                self.stop("The command source fell silent in mid-motion. Check that it is running.")
        return self._follower.step(now)

    def _let_go(self) -> None:
        self._follower.drop_targets()
        self._silence_s = self._pose_move = None
        self._source_heard = -np.inf

    def _slowly_to(self, pose: Floats) -> Iterator[Floats]:
        start = self.limiter.position
        allowed = self._robot.max_speeds * self.limiter.speed_scale / 2
        speeds = np.minimum(self._robot.tolerances(POSE_SPEED, POSE_SPEED), allowed)
        steps = int((np.abs(pose - start) / speeds).max() / self._period) + 2
        for share in (1 - np.cos(np.linspace(0, np.pi, steps))) / 2:
            yield start + share * (pose - start)
        for _ in range(int(POSE_GIVE_UP_S / self._period)):
            if np.allclose(self.limiter.position, pose, atol=1e-6):
                return
            yield pose
        self.stop("The way to that pose leaves the workspace. Guide the robot nearer to it.")
