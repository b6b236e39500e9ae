"""The arm and any hand behind one gate, so that a fault in either holds both."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_hw.compliance import CompliantHand
from skillweave_hw.device import Device, Use
from skillweave_hw.drivers import DeviceError, Reading
from skillweave_hw.drivers.driver import COMMAND_TIMEOUT_S
from skillweave_hw.gate import RESTING_SPEED, Gate, State

BRAKING_SLACK_S = 1.0


class Bridge:
    """`cycle_arm` and `cycle_hand` each run on a thread of their own, and the rest on others.

    Hold `lock` while using `gate`. Nothing that waits for a device does so under that lock.
    """

    def __init__(self, robot: Robot, arm: Device, hand: Device | None = None) -> None:
        self.arm, self.hand = arm, hand
        self.devices = [arm, hand] if hand else [arm]
        self._robot = robot
        for device in self.devices:
            device.connect()
        self.gate = Gate(robot, self._measured(), arm.period)
        self.lock = threading.Lock()
        self._compliance: CompliantHand | None = None
        self._cycled_at = time.monotonic()

    def enable(self) -> None:
        self._switch(State.ENABLED)

    def guide(self) -> None:
        self.arm.require_guidable()
        self._switch(State.GUIDED)

    def reset(self) -> None:
        if self.gate.state != State.STOPPED:
            return
        self._halt()
        with self._locked():
            for device in self.devices:
                device.recover()
            with self.lock:
                self.gate.reset()

    def set_scene(self) -> None:
        """Let go of the devices, so that emulated ones can be put in a new pose."""
        if self.gate.state == State.DISABLED:
            self.enable()  # the fingers need power to keep their new pose
        with self.lock:
            self.gate.set_scene()
        self._halt()

    def release(self) -> None:
        """Switch the fingers off. They drop whatever they hold."""
        if self.hand is None:
            raise SkillWeaveError("This robot has no hand, so there is nothing to release.")
        with self.hand.lock:
            if self.gate.state not in (State.STOPPED, State.DISABLED):
                raise SkillWeaveError("Stop the robot before releasing its fingers.")
            self.hand.release()

    def close(self) -> None:
        """Brake, and leave the arm halted and the hand holding. Call it while the cycles run."""
        self._stop("The bridge was shut down.")
        self._halt()

    def cycle_arm(self, now: float) -> tuple[Floats, Reading | None]:
        """Advance the gate and serve the arm. Return all joints' commands, and any new reading."""
        with self.arm.lock:
            with self.lock:
                self._stop_if_stalled()
                if self.arm.use != Use.DRIVEN:
                    self.gate.limiter.restart(self._led_commands())
                commands = self.gate.step(now)
            if self.arm.use == Use.GUIDED and self.gate.state == State.STOPPED:
                self.arm.halt()
            return commands, self._cycle(self.arm, commands)

    def cycle_hand(self) -> Reading | None:
        assert self.hand is not None
        with self.hand.lock:
            reading = self._cycle(self.hand, self.gate.limiter.position)
            if reading and self._compliance is not None and self.gate.state == State.GUIDED:
                with self.lock:
                    self._compliance.update(reading.positions, self.hand.period)
        return reading

    def _cycle(self, device: Device, commands: Floats) -> Reading | None:
        try:
            return device.cycle(commands)
        except DeviceError as error:
            self._stop(str(error))
            device.halt()  # the commands run on unheard, and must not reach it later in one jump
            return None

    def _stop_if_stalled(self) -> None:
        before, self._cycled_at = self._cycled_at, time.monotonic()
        limiter, gap = self.gate.limiter, self._cycled_at - before
        if gap > COMMAND_TIMEOUT_S and np.abs(limiter.velocity).max() > RESTING_SPEED:
            self.gate.stop(f"The bridge stalled for {gap:.1f} s. Free up the computer.")
            limiter.restart(limiter.position)  # it has stopped dead, and braking would jolt it

    def _measured(self) -> Floats:
        return np.concatenate([device.latest.positions for device in self.devices])

    def _led_commands(self) -> Floats:
        """The commands while the limiter is not driving the arm: wherever it is, or is led."""
        commands, fingers = self._measured(), self._robot.hand_slice
        if self._compliance is not None and self.gate.state == State.GUIDED:
            commands[fingers] = self._compliance.goal
        elif self.hand and self.hand.use == Use.DRIVEN:
            commands[fingers] = self.gate.limiter.position[fingers]
        return commands

    def _switch(self, state: State) -> None:
        self.gate.require_not_stopped()
        if self.gate.state == state:
            return
        self.gate.require_at_rest()
        with self._locked(), self._halting_on_error():
            self.gate.require_not_stopped()
            commands = np.concatenate([device.enable() for device in self.devices])
            if state == State.GUIDED:
                self._compliance = self._compliant_hand(commands)
                self.gate.require_not_stopped()  # after a stop, the arm must not yield at all
                self.arm.guide()
            with self.lock:
                self.gate.switch(state, commands)

    def _compliant_hand(self, commands: Floats) -> CompliantHand | None:
        """Its thresholds are angles, so a hand with a prismatic joint just holds still."""
        if self.hand is None or any(joint.type != "revolute" for joint in self.hand.group.joints):
            return None
        measured = self.hand.await_reading().positions
        return CompliantHand(self._robot.hand, commands[self.hand.joints], measured)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            for device in self.devices:
                stack.enter_context(device.lock)
            yield

    @contextmanager
    def _halting_on_error(self) -> Iterator[None]:
        try:
            yield
        except SkillWeaveError as error:
            self._stop(str(error))
            for device in self.devices:
                device.halt()
            raise

    def _halt(self) -> None:
        """Let the gate finish braking, and then halt the devices."""
        limiter = self.gate.limiter
        deadline = time.monotonic() + limiter.stopping_time + BRAKING_SLACK_S
        while limiter.velocity.any() and time.monotonic() < deadline:
            time.sleep(self.arm.period)
        with self._locked():
            for device in self.devices:
                device.halt()

    def _stop(self, cause: str) -> None:
        with self.lock:
            self.gate.stop(cause)
