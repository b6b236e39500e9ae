"""The arm and the hand behind one gate, so that a fault in either holds both."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_hw.arm.driver import SERVO_TIMEOUT_S
from skillweave_hw.compliance import CompliantHand
from skillweave_hw.devices import ArmDevice, HandDevice, Mode
from skillweave_hw.gate import RESTING_SPEED, Gate, State
from skillweave_hw.hardware import DeviceError

ARM_PERIOD, HAND_PERIOD = 1 / 100, 1 / 64
# Counted in cycles, so that a pause of this process is not blamed on a device.
MAX_SILENT_ARM_CYCLES, MAX_FAILED_HAND_CYCLES = 15, 3
MAX_SILENT_IDLE_ARM_CYCLES = 100  # while nothing commands it, a hiccup does no harm
HAND_HEALTH_CYCLES = 8


class Bridge:
    """`cycle_arm` and `cycle_hand` each run on a thread of their own, and the rest on others.

    Hold `lock` while using `gate`. Nothing that waits for a device does so under that lock.
    """

    def __init__(self, robot: Robot, arm: ArmDevice, hand: HandDevice) -> None:
        self.arm, self.hand = arm, hand
        self._robot = robot
        arm.connect()
        if (count := len(arm.report.angles)) != len(robot.arm.joints):
            arm.close()
            raise SkillWeaveError(
                f"The arm has {count} joints, but the robot file lists {len(robot.arm.joints)}. "
                "Name this robot's file in the task file."
            )
        self._fingers = hand.connect()
        self.gate = Gate(robot, np.concatenate([arm.report.angles, self._fingers]), ARM_PERIOD)
        self.lock = threading.Lock()
        self._arm_lock, self._hand_lock = threading.Lock(), threading.Lock()
        self._arm_mode: Mode | None = None  # None while the arm is not ours to command
        self._drives_hand = False
        self._owes_halt = arm.report.mode == Mode.TEACH  # as a bridge that was killed leaves it
        self._compliance: CompliantHand | None = None
        self._last_report, self._cycled_at = arm.report, time.monotonic()
        self._silent_arm_cycles = self._failed_hand_cycles = self._hand_cycles = 0

    def enable(self) -> None:
        self._switch(State.ENABLED, Mode.SERVO)

    def guide(self) -> None:
        self._switch(State.GUIDED, Mode.TEACH)

    def reset(self) -> None:
        if self.gate.state != State.STOPPED:
            return
        self._await_rest()
        with self._arm_lock, self._hand_lock:
            self._release_arm()
            self._drives_hand = False
            self.arm.recover()
            self.hand.recover()
            self._silent_arm_cycles = self._failed_hand_cycles = 0
            with self.lock:
                self.gate.reset()

    def set_scene(self) -> None:
        """Let go of the devices, so that emulated ones can be put in a new pose."""
        if self.gate.state == State.DISABLED:
            self.enable()  # the fingers need power to keep their new pose
        with self.lock:
            self.gate.set_scene()
        self._await_rest()
        with self._arm_lock, self._hand_lock:
            self._release_arm()
            self._drives_hand = False

    def release(self) -> None:
        """Switch the fingers off. They drop whatever they hold."""
        with self._hand_lock:
            if self.gate.state not in (State.STOPPED, State.DISABLED):
                raise SkillWeaveError("Stop the robot before releasing its fingers.")
            self._drives_hand = False
            self.hand.power_down()

    def close(self) -> None:
        """Brake, and leave the arm stopped and the hand holding. Call it while the cycles run."""
        self._stop("The bridge was shut down.")
        self._await_rest()
        with self._arm_lock, self._hand_lock:
            self._release_arm()
            self._drives_hand = False

    def cycle_arm(self, now: float) -> Floats:
        """Advance the gate, command the arm, and return the commands of all joints."""
        with self._arm_lock:
            with self.lock:
                self._stop_if_stalled()
                if self._arm_mode != Mode.SERVO:
                    self.gate.limiter.restart(self._led_commands())
                commands = self.gate.step(now)
            try:
                self._command_arm(commands[self._robot.arm_slice])
            except DeviceError as error:
                self._stop(str(error))
                self._release_arm()
        return commands

    def cycle_hand(self) -> tuple[float, Floats] | None:
        """Read and command the hand. Return the reading and its stamp, unless the read failed."""
        reading = None
        with self._hand_lock:
            try:
                began = time.time()
                self._fingers = self.hand.read()
                reading = (began + time.time()) / 2, self._fingers
                self._command_hand()
            except DeviceError as error:
                self._failed_hand_cycles += 1
                if self._failed_hand_cycles >= MAX_FAILED_HAND_CYCLES:
                    self._stop(str(error))
                    # The commands ran on unheard, and a mended bus must not get them in one jump.
                    self._drives_hand = False
            else:
                self._failed_hand_cycles = 0
        return reading

    def _stop_if_stalled(self) -> None:
        before, self._cycled_at = self._cycled_at, time.monotonic()
        limiter, gap = self.gate.limiter, self._cycled_at - before
        if gap > SERVO_TIMEOUT_S and np.abs(limiter.velocity).max() > RESTING_SPEED:
            self.gate.stop(f"The bridge stalled for {gap:.1f} s. Free up the computer.")
            limiter.restart(limiter.position)  # it has stopped dead, and braking would jolt it

    def _command_arm(self, angles: Floats) -> None:
        report, previous = self.arm.report, self._last_report
        self._last_report = report
        self._silent_arm_cycles = self._silent_arm_cycles + 1 if report is previous else 0
        patience = MAX_SILENT_IDLE_ARM_CYCLES if self._arm_mode is None else MAX_SILENT_ARM_CYCLES
        if self._silent_arm_cycles == patience:
            self._stop_blind()
        is_adrift = self._arm_mode == Mode.TEACH and self.gate.state == State.STOPPED
        if is_adrift or (self._owes_halt and report is not previous):
            self._release_arm()
        if self._arm_mode is not None:
            self.arm.require_mode(self._arm_mode)
        if self._arm_mode == Mode.SERVO:
            self.arm.servo(angles)

    def _stop_blind(self) -> None:
        self.arm.require_no_error()
        raise DeviceError("The link to the arm is lost: its reports have stopped. Check its cable.")

    def _release_arm(self) -> None:
        if self._arm_mode is not None or self._owes_halt:
            self._arm_mode = None
            self._owes_halt = not self.arm.halt()

    def _command_hand(self) -> None:
        if self._compliance is not None and self.gate.state == State.GUIDED:
            with self.lock:
                self._compliance.update(self._fingers, HAND_PERIOD)
        if self._drives_hand:
            self.hand.write(self.gate.limiter.position[self._robot.hand_slice])
        # A failed check is repeated at once, to tell a fault from one bad packet.
        if self._hand_cycles % HAND_HEALTH_CYCLES == 0:
            self.hand.require_healthy()
        elif (
            self._hand_cycles % HAND_HEALTH_CYCLES == HAND_HEALTH_CYCLES // 2 and self._drives_hand
        ):
            self.hand.require_powered()
        self._hand_cycles += 1

    def _led_commands(self) -> Floats:
        """The commands while the limiter is not driving the arm: wherever it is, or is led."""
        fingers = self.gate.limiter.position[self._robot.hand_slice]
        if self._compliance is not None and self.gate.state == State.GUIDED:
            fingers = self._compliance.goal
        elif not self._drives_hand:
            fingers = self._fingers
        return np.concatenate([self.arm.report.angles, fingers])

    def _switch(self, state: State, mode: Mode) -> None:
        self.gate.require_not_stopped()
        if self.gate.state == state:
            return
        self.gate.require_at_rest()
        with self._arm_lock, self._hand_lock, self._stopping_on_error():
            self.gate.require_not_stopped()
            self.arm.require_no_error()
            goals = self.hand.power_up()
            self._arm_mode, self._owes_halt = mode, False
            angles = self.arm.enter(mode, checkpoint=self.gate.require_not_stopped)
            self._compliance = CompliantHand(self._robot.hand, goals, self.hand.read())
            with self.lock:
                self.gate.switch(state, np.concatenate([angles, goals]))
            self._drives_hand, self._silent_arm_cycles = True, 0

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except SkillWeaveError as error:
            self._stop(str(error))
            self._release_arm()
            raise

    def _stop(self, cause: str) -> None:
        with self.lock:
            self.gate.stop(cause)

    def _await_rest(self) -> None:
        deadline = time.monotonic() + 1
        while self.gate.limiter.velocity.any() and time.monotonic() < deadline:
            time.sleep(ARM_PERIOD)
