"""An arm or a hand as the bridge sees it: a driver whose every answer is checked."""

import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.claims import claim
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import fingerprint
from skillweave_core.plugins import import_object, search_beside
from skillweave_core.robot import JointGroup, Robot
from skillweave_hw.drivers import DeviceError, Driver, Examinable, Guidable, Reading, Releasable
from skillweave_hw.drivers.driver import COMMAND_TIMEOUT_S
from skillweave_hw.hardware import ARMS, GENERAL, HANDS, DriverSettings, Hardware, OwnDriver

ARM_PERIOD, HAND_PERIOD = 1 / 100, 1 / 64
IDLE_SILENCE_S = 1.0  # while nothing commands a device, a hiccup does no harm
FIRST_READING_S, MAX_CLOCK_ERROR_S = 2.0, 10.0
WRONG_UNITS_BEYOND = 2 * np.pi  # rad outside a joint's range


class Use(Enum):
    IDLE = auto()
    DRIVEN = auto()
    GUIDED = auto()


class Device:
    """`cycle` is called every `period` seconds. Hold `lock` for any call, once there are threads.

    Whatever a driver raises comes out as a DeviceError.
    """

    def __init__(self, name: str, robot: Robot, make_driver: Callable[[JointGroup], Any]) -> None:
        self.name = name
        self.group, self.joints, self.period = {
            "arm": (robot.arm, robot.arm_slice, ARM_PERIOD),
            "hand": (robot.hand, robot.hand_slice, HAND_PERIOD),
        }[name]
        self.lock = threading.Lock()
        self.use = Use.IDLE
        self.latest = Reading(np.array(self.group.home))
        margin = robot.tolerances(WRONG_UNITS_BEYOND, WRONG_UNITS_BEYOND)
        self._plausible = (robot.ranges + np.outer((-1, 1), margin))[:, self.joints]
        self._owes_halt = True  # a bridge that was killed may have left it guided
        # Counted in cycles, so that a pause of this process is not blamed on the device.
        self._silent_cycles = 0
        with self._driver_errors():
            self.driver: Driver = make_driver(self.group)
        if not isinstance(self.driver, Driver):
            raise SkillWeaveError(
                f"The {name}'s driver lacks methods. Derive it from skillweave_hw.drivers.Driver."
            )

    def connect(self) -> None:
        with self._driver_errors():
            self.driver.connect()
        if abs(self.await_reading().stamp - time.time()) > MAX_CLOCK_ERROR_S:
            raise DeviceError(f"The {self.name}'s stamps are on another clock. Use time.time().")

    def read(self) -> Reading | None:
        with self._driver_errors():
            if (reading := self.driver.read()) is None:
                return None
            positions = self._checked(reading.positions)
            self.latest = Reading(positions, reading.stamp, reading.diagnostics)
        return self.latest

    def await_reading(self) -> Reading:
        for _ in range(round(FIRST_READING_S / self.period)):
            if reading := self.read():
                return reading
            time.sleep(self.period)
        raise self._silence()

    def cycle(self, commands: Floats) -> Reading | None:
        """Write this device's part of the robot's commands if it is driven, and read."""
        if self.use == Use.DRIVEN:
            if not np.isfinite(commands).all():  # vendors' libraries would send it
                raise DeviceError(f"A command for the {self.name} was not finite, so was withheld.")
            with self._driver_errors():
                self.driver.write(commands[self.joints].copy())
        reading = self.read()
        self._silent_cycles = 0 if reading else self._silent_cycles + 1
        patience_s = IDLE_SILENCE_S if self.use == Use.IDLE else COMMAND_TIMEOUT_S
        if self._silent_cycles * self.period >= patience_s:
            raise self._silence()
        if reading and self._owes_halt:
            self._halt_driver()
        return reading

    def enable(self) -> Floats:
        """Return the commands that keep it where it is."""
        self.use, self._owes_halt, self._silent_cycles = Use.DRIVEN, False, 0
        with self._driver_errors():
            return self._checked(self.driver.enable())

    def require_guidable(self) -> Guidable:
        if not isinstance(self.driver, Guidable):
            raise SkillWeaveError(
                f"The {self.name}'s driver has no guide method. Teleoperate this robot instead."
            )
        return self.driver

    def guide(self) -> None:
        self.use = Use.GUIDED
        with self._driver_errors():
            self.require_guidable().guide()

    def halt(self) -> None:
        """A device that does not hear this is halted as soon as it gives a reading again."""
        if self.use != Use.IDLE:
            self.use, self._owes_halt = Use.IDLE, True
            with suppress(DeviceError):
                self._halt_driver()

    def release(self) -> None:
        if not isinstance(self.driver, Releasable):
            raise SkillWeaveError(
                f"The {self.name}'s driver has no release method. Switch its power off instead."
            )
        self.halt()
        with self._driver_errors():
            self.driver.release()

    def recover(self) -> None:
        self._silent_cycles = 0
        with self._driver_errors():
            self.driver.recover()

    def examine(self) -> str:
        with self._driver_errors():
            return self.driver.examine() if isinstance(self.driver, Examinable) else ""

    def close(self) -> None:
        with self._driver_errors():
            self.driver.close()

    def _halt_driver(self) -> None:
        with self._driver_errors():
            self.driver.halt()
        self._owes_halt = False

    def _checked(self, given: Floats) -> Floats:
        positions = np.array(given, float)
        if positions.shape != (len(self.group.joints),):
            raise DeviceError(
                f"The {self.name} has {positions.size} joints, but the robot file lists "
                f"{len(self.group.joints)}. Name this robot's file in the task file."
            )
        if (is_wild := positions != positions.clip(*self._plausible)).any():  # so is NaN
            joint, position = self.group.joints[is_wild.argmax()], positions[is_wild.argmax()]
            raise DeviceError(
                f"The {self.name} reads {position:g} at {joint.name}, whose range is "
                f"{list(joint.range)}. Check that its driver gives radians and metres."
            )
        return positions

    def _silence(self) -> DeviceError:
        return DeviceError(
            f"The link to the {self.name} is lost: it gives no readings. Check its cable."
        )

    @contextmanager
    def _driver_errors(self) -> Iterator[None]:
        try:
            yield
        except SkillWeaveError as error:
            raise DeviceError(str(error)) from error
        except Exception as error:  # a fault in a user's code must stop the robot like any other
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise DeviceError(
                f"The {self.name}'s driver failed with {error!r}. See {place.filename}, line "
                f"{place.lineno}."
            ) from error


def device_names(robot: Robot) -> list[str]:
    return ["arm", "hand"] if robot.has_hand else ["arm"]


def make_device(name: str, robot: Robot, hardware: Hardware) -> Device:
    """`name` is arm or hand. It is not connected yet."""
    return Device(name, robot, partial(_make_driver, hardware.drivers[name]))


@contextmanager
def claimed_device(name: str, robot: Robot, hardware: Hardware) -> Iterator[Device]:
    """One that no other graph on this computer can reach meanwhile, in any namespace."""
    place = hardware.drivers[name].place
    refusal = (
        f"Another SkillWeave process is using the {name} at {place}. Stop it, or give each robot "
        "a hardware file of its own."
    )
    with (
        claim(f"\0skillweave-{name}-{fingerprint([], place)}", refusal),
        closing(make_device(name, robot, hardware)) as device,
    ):
        yield device


def _make_driver(settings: DriverSettings, group: JointGroup) -> Any:
    if not isinstance(settings, OwnDriver):
        return import_object((ARMS | HANDS)[settings.driver])(group, settings)
    if settings.beside is not None:
        search_beside(settings.beside)
    return settings.driver.make(GENERAL, group)
