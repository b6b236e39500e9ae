"""Whether the operator's inputs move the robot, and where to."""

import math
from collections.abc import Sequence

import numpy as np
from transforms3d.euler import euler2mat

from skillweave_collect.teleop.retargeting import Retargeter
from skillweave_collect.teleop.settings import AXES, Teleop
from skillweave_collect.teleop.wrist import WristMover
from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets

TICK_S = 1 / 30  # whatever the robot's rate, since the hand and the watchdog both need this
STALE_S = 0.25  # an input older than this is no input
RELEASED_S = 0.6  # a key that was not heard of for this long has been let go
TASK_STALE_S = 1.0
LEASH = 0.1  # rad; how far the arm's target may run ahead of the robot
FINGER_SPEED = 1.5  # rad/s, for the grip keys and for catching up with a tracked hand
SETTLE_S = 0.3  # for the robot to reach the last target, before the targets end
DUE_S = np.array([0.06, 0.15])  # the second point only holds, in case the next message is late


class Teleoperator:
    """`step` is called every `TICK_S`. Times are in seconds.

    The clutch gates the Joy device and the tracked hand. Jog keys are deliberate, and need none,
    but a key counts only if it was pressed while the robot was the operator's.
    One who `takes_over` from a task has the robot only while that is paused.
    """

    def __init__(
        self, robot: Robot, settings: Teleop, retargeter: Retargeter, takes_over: bool = False
    ) -> None:
        robot.require_kinematics("Teleoperation")
        self.is_engaged = False
        self.retargeter = retargeter
        self._robot = robot
        self._wrist = settings.wrist
        self._tracks_hand = settings.fingers.camera is not None
        self._mover = WristMover(robot.model_copy(update={"rate_hz": 1 / TICK_S}))
        self._radian = robot.tolerances(arm=1, hand=1)  # or its like for a prismatic joint
        self._heading = euler2mat(0, 0, settings.wrist.heading or 0)
        self._open = np.array(robot.hand.home)
        self._closed = np.array(
            [
                settings.fingers.grip.get(*at)
                for at in zip(robot.hand.names, self._open, strict=True)
            ]
        )
        self._is_ready, self._speed_scale = False, 1.0
        self._ours_until = -math.inf if takes_over else math.inf
        self._commands, self._joy, self._jog = robot.home, np.zeros(len(AXES)), np.zeros(len(AXES))
        self._heard = dict.fromkeys(("commands", "joy", "jog"), -math.inf)
        self._is_held_over = np.zeros(len(AXES), dtype=bool)
        self._was_clutch_down, self._has_caught_up = True, False
        self._target: Floats | None = None
        self._last_input = -math.inf
        self._was_calibrated = retargeter.is_calibrated
        self._notice = ""

    def advice(self, now: float) -> str:
        """What the operator should know or do, or empty."""
        if self._wrist.device != "keyboard" and not self._is_fresh("joy", now):
            return "Nothing arrives on /joy. Check the device and its driver."
        if self._is_ready and self._is_held_over.any() and self._is_fresh("jog", now):
            return "A key was down before the robot was ready. Let go, and press it again."
        return self._notice or (self.retargeter.advice(now) if self._tracks_hand else "")

    def hear_robot(self, is_ready: bool, speed_scale: float, now: float) -> None:
        self._is_ready, self._speed_scale = is_ready and now < self._ours_until, speed_scale
        if not self._is_ready:
            self.is_engaged, self._last_input = False, -math.inf
            self._is_held_over = self._jog != 0

    def hear_task(self, is_paused: bool, now: float) -> None:
        self._ours_until = now + TASK_STALE_S if is_paused else -math.inf
        self.hear_robot(self._is_ready, self._speed_scale, now)

    def hear_commands(self, joints: Floats, now: float) -> None:
        self._commands, self._heard["commands"] = joints, now

    def hear_jog(self, axes: Sequence[float], now: float) -> None:
        if len(axes) == len(AXES) and np.isfinite(axes).all():
            was_held_over = self._is_held_over & (now - self._heard["jog"] < RELEASED_S)
            self._jog, self._heard["jog"] = np.clip(axes, -1, 1), now
            self._is_held_over = (self._jog != 0) & (was_held_over | (not self._is_ready))

    def hear_joy(self, axes: Sequence[float], buttons: Sequence[int], now: float) -> None:
        wrist = self._wrist
        if max(wrist.axes.values(), default=-1) >= len(axes) or wrist.clutch_button >= len(buttons):
            self._joy, self._heard["joy"], self.is_engaged = np.zeros(len(AXES)), now, False
            self._notice = (
                f"The Joy device has {len(axes)} axes and {len(buttons)} buttons. Correct the axes "
                "and `clutch_button` in the teleoperation file."
            )
            return
        raw = np.nan_to_num([axes[wrist.axes[a]] if a in wrist.axes else 0.0 for a in AXES])
        raw = raw.clip(-1, 1) * [-1 if axis in wrist.inverted else 1 for axis in AXES]
        beyond = np.maximum(np.abs(raw) - wrist.dead_zone, 0) / (1 - wrist.dead_zone)
        self._joy, self._heard["joy"] = np.sign(raw) * beyond, now
        is_down = bool(buttons[wrist.clutch_button])
        if is_down and not self._was_clutch_down:
            try:
                self.toggle_clutch(now)
            except SkillWeaveError as error:
                self._notice = str(error)
        self._was_clutch_down = is_down

    def toggle_clutch(self, now: float) -> None:
        if not self.is_engaged and not self._is_ready:
            raise SkillWeaveError("The clutch stays out. Enable the robot, or take over, first.")
        # A gamepad's triggers rest at full scale.
        if not self.is_engaged and self._is_fresh("joy", now) and self._joy.any():
            raise SkillWeaveError("The clutch stays out. Let every axis return to the centre.")
        self.is_engaged, self._notice = not self.is_engaged, ""

    def calibrate(self) -> None:
        self.is_engaged = False
        self.retargeter.calibrate()

    def step(self, now: float) -> JointTargets | None:
        """Targets while there is motion, then one empty set, then None."""
        if self._wrist.device != "keyboard" and not self._is_fresh("joy", now):
            self.is_engaged = False
        # Calibration ends on a fist, which the robot must not copy.
        if self.retargeter.is_calibrated and not self._was_calibrated:
            self.is_engaged = False
        self._was_calibrated = self.retargeter.is_calibrated
        axes = self._jog * ~self._is_held_over * self._is_fresh("jog", now)
        axes = (axes + self._joy * (self.is_engaged and self._is_fresh("joy", now))).clip(-1, 1)
        fingers = self.retargeter.goal(now) if self.is_engaged else None
        self._has_caught_up &= fingers is not None
        if axes.any() or fingers is not None:
            self._last_input = now

        if self._is_ready and self._is_fresh("commands", now) and now < self._last_input + SETTLE_S:
            self._target = self._moved_fingers(self._moved_arm(axes[:6]), axes[6], fingers)
            return JointTargets(now + DUE_S, np.array([self._target] * len(DUE_S)))
        return self.let_go(now)

    def forget_inputs(self) -> None:
        """After the clock was set back, a key that is long released would still count as fresh."""
        self._heard = dict.fromkeys(self._heard, -math.inf)
        self._last_input, self.is_engaged = -math.inf, False

    def let_go(self, now: float) -> JointTargets | None:
        target, self._target, self._has_caught_up = self._target, None, False
        return None if target is None else JointTargets.single(now, target).after(math.inf)

    def _is_fresh(self, source: str, now: float) -> bool:
        patience = max(STALE_S, 3 * self._robot.period) if source == "commands" else STALE_S
        return now - self._heard[source] < patience

    def _moved_arm(self, axes: Floats) -> Floats:
        target = self._commands if self._target is None else self._target
        lead = (np.abs(target - self._commands) / self._radian)[self._robot.arm_slice].max()
        if lead > LEASH:
            # Far beyond it, something else has moved the robot, which must not be pulled back.
            return self._commands if lead > 2 * LEASH else target
        speeds = np.array([[self._wrist.speed], [self._wrist.turn_speed]])
        velocity = (speeds * axes.reshape(2, 3) @ self._heading.T).ravel()
        return self._mover.moved(target, velocity * TICK_S, self._speed_scale)

    def _moved_fingers(self, target: Floats, grip: float, tracked: Floats | None) -> Floats:
        hand, reach = self._robot.hand_slice, FINGER_SPEED * TICK_S
        if tracked is None:
            goal, reach = self._closed if grip > 0 else self._open, reach * abs(grip)
        else:
            goal, reach = tracked, math.inf if self._has_caught_up else reach
        distance = (np.abs(goal - target[hand]) / self._radian[hand]).max(initial=0)
        moved = target.copy()
        moved[hand] += (goal - target[hand]) * (1 if distance <= reach else reach / distance)
        is_free = self._mover.may_go(target, moved)
        self._has_caught_up = is_free and tracked is not None and distance <= reach
        return moved if is_free else target
