"""The LEAP Hand in the robot file's terms: radians from the flat hand, in its joint order."""

import time
import timeit
from contextlib import suppress

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import JointGroup
from skillweave_hw.drivers import DeviceError, Driver, Reading
from skillweave_hw.drivers.leap import registers
from skillweave_hw.drivers.leap.bus import Bus
from skillweave_hw.hardware import LeapSettings

ADVISED_CURRENT_MA = {registers.FULL_HAND_MODEL: 550, registers.LITE_HAND_MODEL: 300}
P_GAIN, D_GAIN = 600, 200
SIDEWAYS_MOTORS, SIDEWAYS_GAIN_SHARE = (0, 4, 8), 0.75
HORN_MARGIN = 0.3  # rad beyond a joint's range; a wrongly mounted horn is off by a quarter turn
HOT_CELSIUS = 65  # motors shut down, and let go, at 70
REBOOT_S = 0.5
ATTEMPTS = 3  # one bad packet is no fault
IDLE_ATTEMPTS = 60  # about a second; while nothing commands the hand, a hiccup does no harm
HEALTH_CYCLES = 8
MIN_READ_HZ = 100  # a cycle at 60 Hz also writes, and polls the motors' health


class LeapHand(Driver):
    """The bus addresses the motors in joint order, so nothing else needs to permute them."""

    def __init__(self, hand: JointGroup, settings: LeapSettings) -> None:
        if settings.port is None:
            raise DeviceError(
                "The hand has no port. Give its /dev/serial/by-id path with --hand-port."
            )
        if not len(hand.joints) == len(settings.motor_ids) == len(set(settings.motor_ids)):
            raise DeviceError(
                f"Give motor_ids {len(hand.joints)} different IDs, one for each joint."
            )
        self._hand = hand
        self._settings = settings
        self._ranges = np.array([settings.travel.get(j.name, j.range) for j in hand.joints]).T
        self._bus = Bus(settings.port, settings.motor_ids)
        self._is_enabled = False
        self._hottest_celsius = self._sound_reads = self._failed_reads = 0

    def connect(self) -> None:
        self._bus.open()

    def close(self) -> None:
        self._bus.close()

    def read(self) -> Reading | None:
        reading = None
        try:
            asked, angles = time.time(), self._angles()
            stamp = (asked + time.time()) / 2
            reading = Reading(angles, stamp, {"hottest_celsius": self._hottest_celsius})
            # A check that fails is repeated at the next read, to tell a fault from a bad packet.
            if self._sound_reads % HEALTH_CYCLES == 0:
                self._require_healthy()
            elif self._sound_reads % HEALTH_CYCLES == HEALTH_CYCLES // 2 and self._is_enabled:
                self._require_powered()
        except DeviceError:
            self._failed_reads += 1
            if self._failed_reads >= (ATTEMPTS if self._is_enabled else IDLE_ATTEMPTS):
                self._failed_reads = 0
                raise
        else:
            self._sound_reads, self._failed_reads = self._sound_reads + 1, 0
        return reading

    def write(self, targets: Floats) -> None:
        # In this operating mode the motors ignore their own position limits.
        safe = np.clip(targets, self._ranges[0] - HORN_MARGIN, self._ranges[1] + HORN_MARGIN)
        ticks = np.rint(safe / registers.RADIANS_PER_TICK).astype(int) + registers.FLAT_HAND_TICKS
        self._bus.write(registers.GOAL_POSITION, dict(zip(self._bus.ids, ticks, strict=True)))

    def enable(self) -> Floats:
        """Turn on each motor that is off, where it stands, and return all the goals.

        Motors that are already holding keep their goals, and so their grip.
        """
        self._is_enabled, self._failed_reads = True, 0
        for _ in range(ATTEMPTS - 1):
            with suppress(DeviceError):
                return self._power_up()
        return self._power_up()

    def halt(self) -> None:
        """The motors keep their goals, so that nothing held is dropped."""
        self._is_enabled = False

    def release(self) -> None:
        self._bus.write_checked(registers.TORQUE, dict.fromkeys(self._bus.ids, 0))

    def recover(self) -> None:
        """Reopen the port, and reboot the motors that have shut down. Nothing else clears them."""
        self._bus.open()
        errors = self._bus.read(registers.HARDWARE_ERROR)
        for motor, bits in zip(self._bus.ids, errors, strict=True):
            if bits:
                self._bus.reboot(motor)
        time.sleep(REBOOT_S * any(errors))
        self._require_healthy()

    def examine(self) -> str:
        self._require_healthy()
        self._require_horns_in_place()
        cap = max(self._currents().values())
        rate = 1 / np.median(timeit.repeat(self._angles, number=1, repeat=30))
        if rate < MIN_READ_HZ and not self._answers_late():
            raise DeviceError(
                f"It reads at only {rate:.0f} Hz. Install the udev rules, and use no USB hub."
            )
        return f"all motors answer; the current cap will be {cap} mA"

    def _power_up(self) -> Floats:
        bus = self._bus
        self._require_healthy()
        self._require_horns_in_place()
        currents = self._currents()
        states = zip(
            bus.ids, bus.read(registers.TORQUE), bus.read(registers.OPERATING_MODE), strict=True
        )
        idle = [m for m, on, mode in states if not on or mode != registers.CURRENT_CAPPED_POSITION]

        bus.write_checked(registers.TORQUE, dict.fromkeys(idle, 0))
        bus.write_checked(registers.RETURN_DELAY, dict.fromkeys(idle, 0))
        # Changing the mode resets the gains and lifts the current cap, so it comes first.
        mode = dict.fromkeys(idle, registers.CURRENT_CAPPED_POSITION)
        bus.write_checked(registers.OPERATING_MODE, mode)
        shares = {m: SIDEWAYS_GAIN_SHARE if m in SIDEWAYS_MOTORS else 1 for m in bus.ids}
        for register, gain in (
            (registers.P_GAIN, P_GAIN),
            (registers.I_GAIN, 0),
            (registers.D_GAIN, D_GAIN),
        ):
            bus.write_checked(register, {m: round(gain * share) for m, share in shares.items()})
        bus.write_checked(registers.GOAL_CURRENT, currents)
        present = dict(zip(bus.ids, bus.read(registers.PRESENT_POSITION), strict=True))
        bus.write(registers.GOAL_POSITION, {motor: present[motor] for motor in idle})
        bus.write_checked(registers.TORQUE, dict.fromkeys(idle, 1))
        return _radians(bus.read(registers.GOAL_POSITION))

    def _require_healthy(self) -> None:
        """Group reads drop the error byte, so an overloaded motor looks well unless asked."""
        for motor, bits in zip(
            self._bus.ids, self._bus.read(registers.HARDWARE_ERROR), strict=True
        ):
            if bits == registers.BAD_VOLTAGE:
                # As they are shipped, a Lite hand's motors shut down on this, and others hold on.
                is_holding = self._bus.read(registers.TORQUE)[self._bus.ids.index(motor)]
                grip = (
                    "Take what it holds, since a reset lets go" if is_holding else "It has let go"
                )
                raise DeviceError(
                    f"Hand motor {motor} had a bad supply voltage. {grip}. Check the 5 V supply."
                )
            if bits:
                causes = [words for bit, words in registers.HARDWARE_ERRORS.items() if bits & bit]
                raise DeviceError(
                    f"Hand motor {motor} shut down from {' and '.join(causes) or 'an error'}. "
                    "Free the finger, let it cool, and consider a lower current_ma."
                )
        temperatures = self._bus.read(registers.TEMPERATURE)
        self._hottest_celsius = max(temperatures)
        if self._hottest_celsius >= HOT_CELSIUS:
            motor = self._bus.ids[temperatures.index(self._hottest_celsius)]
            raise DeviceError(
                f"Hand motor {motor} is at {self._hottest_celsius} °C. Take what it holds, run "
                "`skillweave robot release`, and let it cool."
            )

    def _require_powered(self) -> None:
        """A dip in the supply restarts a motor with its torque off, and leaves no error."""
        for motor, is_on in zip(self._bus.ids, self._bus.read(registers.TORQUE), strict=True):
            if not is_on:
                self._require_healthy()
                raise DeviceError(f"Hand motor {motor} lost its torque. Check the 5 V supply.")

    def _require_horns_in_place(self) -> None:
        angles = self._angles()
        beyond = np.abs(angles - angles.clip(*self._ranges))
        if beyond.max() > HORN_MARGIN:
            joint = int(beyond.argmax())
            raise DeviceError(
                f"Hand motor {self._bus.ids[joint]} ({self._hand.names[joint]}) reads "
                f"{np.degrees(angles[joint]):.0f}°, outside its range. Mount its horn again."
            )

    def _angles(self) -> Floats:
        return _radians(self._bus.read(registers.PRESENT_POSITION))

    def _answers_late(self) -> bool:
        """Whether some motor still has a return delay, which `enable` removes for good."""
        return any(self._bus.read(registers.RETURN_DELAY))

    def _currents(self) -> dict[int, int]:
        """Each motor's current cap in mA, by ID."""
        currents = {}
        for motor, model in zip(self._bus.ids, self._bus.read(registers.MODEL), strict=True):
            advised = ADVISED_CURRENT_MA.get(model)
            if advised is None:
                raise DeviceError(
                    f"Motor {motor} is a model {model}, not a LEAP Hand's. Check the port."
                )
            currents[motor] = self._settings.current_ma or advised
            if currents[motor] > advised:
                raise DeviceError(f"This hand overloads above {advised} mA. Lower current_ma.")
        return currents


def _radians(ticks: list[int]) -> Floats:
    return np.asarray((np.array(ticks) - registers.FLAT_HAND_TICKS) * registers.RADIANS_PER_TICK)
