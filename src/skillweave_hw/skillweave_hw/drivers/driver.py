"""What the bridge needs of an arm or a hand, whoever made it."""

import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from skillweave_core.arrays import Floats

# A device that misses its commands for longer has stopped dead, and must not simply carry on.
COMMAND_TIMEOUT_S = 0.15


@dataclass(frozen=True)
class Reading:
    """Where the joints were measured to be at `stamp`, in seconds as `time.time()` gives them.

    `diagnostics` are any figures that are worth showing on /diagnostics.
    """

    positions: Floats
    stamp: float = field(default_factory=time.time)
    diagnostics: Mapping[str, float] = field(default_factory=dict)


@runtime_checkable
class Driver(Protocol):
    """One group of the robot file's joints. It is made as `Class(group, **settings)`.

    Vectors are (joints,) in the group's order, in radians or, for prismatic joints, metres. The
    calls come one at a time. One that raises a DeviceError stops the robot, with that as the cause.
    """

    @abstractmethod
    def connect(self) -> None:
        """Start to listen, and change nothing."""

    @abstractmethod
    def read(self) -> Reading | None:
        """Once per cycle: a new reading, or None if there is none yet. Raise on any fault."""

    @abstractmethod
    def enable(self) -> Floats:
        """Get ready for `write` without moving, and return the targets that keep things so."""

    @abstractmethod
    def write(self, targets: Floats) -> None:
        """Once per cycle while enabled: go here. The steps are small, and within the limits."""

    @abstractmethod
    def halt(self) -> None:
        """Stand still, keeping any grip, until the next `enable`.

        It also comes when the bridge starts, to end whatever a killed one left going.
        """

    def recover(self) -> None:
        """On a person's reset: reconnect if need be, and clear errors. Nothing else may."""

    def close(self) -> None:
        """Disconnect, keeping any grip. It also comes after a `connect` that failed."""


@runtime_checkable
class Guidable(Protocol):
    """A driver whose arm a person can lead, for kinesthetic teaching."""

    def guide(self) -> None:
        """Comes after `enable`: yield to a push, until the next `halt` or `enable`."""


@runtime_checkable
class Releasable(Protocol):
    """A driver whose hand can go limp."""

    def release(self) -> None:
        """Comes after `halt`: switch the motors off, until the next `enable`."""


@runtime_checkable
class Examinable(Protocol):
    """A driver with checks of its own for `skillweave doctor`."""

    def examine(self) -> str:
        """Change nothing. Raise if `enable` would fail, or else say what was found."""
