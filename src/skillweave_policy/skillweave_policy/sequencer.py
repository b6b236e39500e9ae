"""Running sub-tasks one after another, from observations alone. Times are in seconds."""

from collections.abc import Sequence

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame, resized
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_core.task import Subtask
from skillweave_policy.outcomes import Code, Decision, Outcome
from skillweave_policy.planning import Plan, PlanRequest
from skillweave_policy.recovery import Attempt, failed_hand_off
from skillweave_policy.stages import Stage

# Against the policy's estimate of the time left: when its terminal phase proves to have been a
# false alarm, and when it has finished.
FALSE_ALARM_S, FINISHED_S = 1.5, 0.3
# Beyond these, the robot is stopped.
MAX_OBSERVATION_AGE_S, MAX_PLAN_WAIT_S = 0.5, 2.0
HAND_BACK_S = 0.5  # for teleoperation to let go, before the policy drives again
REMEDY = (
    "The robot holds. Set the scene right and run it again, or see `recovery` in the task file."
)


def _no_path(robot: Robot) -> JointTargets:
    """One that has long run out."""
    return JointTargets(np.array([-np.inf]), robot.home[None])


class Sequencer:
    """One execution. Give it every frame, answer its requests, and send the robot its targets.

    A plan takes effect after the committed ticks, so its result does not depend on how long it
    took, up to that many ticks.
    """

    def __init__(
        self, robot: Robot, stages: Sequence[Stage], now: float, steering: bool, seed: int
    ) -> None:
        self.outcome: Outcome | None = None
        self._robot = robot
        self._stages = list(stages)
        self._steering = steering
        self._seeds = np.random.default_rng(seed)
        self._path = _no_path(robot)
        self._observed_at = self._next_plan_at = now
        self._terminal_since: float | None = None
        self._attempt = self._new_attempt(now)
        self._retries = 0
        self._planning_from: Frame | None = None
        self._late_plans = 0
        self._remarks: list[str] = []
        self.is_paused = False
        self._driving_from = now

    @property
    def subtask(self) -> Subtask:
        return self._stages[0].subtask

    def is_driving(self, now: float) -> bool:
        """False while the robot is an operator's, and must get no targets from here at all."""
        return not self.is_paused and now >= self._driving_from

    def pause(self) -> None:
        if not self.is_paused:
            self.is_paused = True
            self._remarks.append(f"The operator took over in {self.subtask.name}.")

    def resume(self, now: float) -> None:
        """The sub-task carries on from wherever the robot now is, with its whole time limit."""
        if self.is_paused:
            self.is_paused = False
            self._driving_from = self._next_plan_at = now + HAND_BACK_S
            self._attempt = self._new_attempt(self._driving_from)
            self._path = _no_path(self._robot)

    def wants_plan(self, now: float) -> bool:
        is_due = now > self._next_plan_at - self._robot.period / 2
        return (
            is_due and not self.is_paused and self._planning_from is None and self.outcome is None
        )

    def observe(self, frame: Frame) -> PlanRequest | None:
        """Take a frame, and ask for a plan if one is due."""
        self._observed_at = frame.stamp
        if not self.wants_plan(frame.stamp):
            return None
        subtask, card = self.subtask, self._stages[0].card
        if self._path.times[-1] < frame.stamp:
            self._path = JointTargets.single(frame.stamp, frame.commands)
        self._planning_from = frame
        self._attempt.observe(frame)
        self._next_plan_at = frame.stamp + self._replan_s
        return PlanRequest(
            subtask=subtask.name,
            stamp=frame.stamp,
            # As small as the policy takes them, since they may have to cross a network.
            images={name: resized(image, card.image_size) for name, image in frame.images.items()},
            masks=frame.masks[subtask.objects[0]] if subtask.uses_masks else {},
            joints=frame.joints,
            committed=self._path.at(self._ticks_after(frame.stamp, card.timing.committed_ticks)),
            candidates=subtask.steering.candidates if self._is_steering else 1,
            seed=int(self._seeds.integers(2**31)),
            fingerprint=card.fingerprint,
        )

    def accept(self, plan: Plan, now: float) -> Decision | None:
        """Take the answer to the last request: play its best chunk, or end the sub-task.

        An answer that a pause has overtaken decides nothing.
        """
        frame, self._planning_from = self._planning_from, None
        if frame is None:
            raise RuntimeError("A plan arrived that was not asked for.")
        if self.is_paused or frame.stamp < self._driving_from - self._robot.period:
            return None
        stage, timing = self._stages[0], self._stages[0].card.timing
        self._track_phase(plan.remaining_s, frame.stamp)

        (score, scores), threshold = stage.scores(frame, plan.chunks, self._robot), stage.threshold
        terminal = self._terminal_since is not None
        ended = self._has_ended(plan.remaining_s, score <= threshold, frame.stamp)
        times = self._ticks_after(frame.stamp, timing.committed_ticks + timing.chunk_ticks)
        # The last committed target is repeated, in case the old path ran out before it.
        times = times[timing.committed_ticks - 1 :]
        join = self._path.at(times[:1])
        trouble, retry = self._trouble(frame.stamp, ended, score, threshold), False
        if trouble and self._retries < stage.subtask.recovery.retries:
            ended, retry = False, True
            self._go_back(max(times[0], now), trouble.message)
        elif trouble:
            self.stop(trouble.code, f"{trouble.message} {REMEDY}")
        elif ended:
            self._path = self._path.then(JointTargets(times[:1], join))
            self._end_stage(frame.stamp, is_unfamiliar=score > threshold)
        elif now > times[timing.replan_ticks]:
            # The part that was to be played has passed, and the rest would begin with a jump.
            self._late_plans += 1
        else:
            chunk = np.vstack([join, plan.chunks[scores.argmin()]])
            self._path = self._path.after(frame.stamp - 1).then(JointTargets(times, chunk))
        self._check_time_limit(frame.stamp)
        return Decision(
            stamp=frame.stamp,
            subtask=stage.subtask.name,
            remaining_s=plan.remaining_s,
            terminal=terminal,
            ended=ended,
            trouble=trouble.message if trouble else "",
            retry=retry,
            score=score,
            threshold=threshold,
            candidate_scores=scores,
            latency_s=now - frame.stamp,
            attention=plan.attention,
        )

    def targets(self, now: float) -> JointTargets:
        """What the robot should do from now on. When paused or ended, nothing."""
        return self._path.after(now if self.outcome is None and not self.is_paused else np.inf)

    def check_liveness(self, now: float, slowest_stream: str) -> None:
        """End the task if observations or plans have stopped coming."""
        if now - self._observed_at > MAX_OBSERVATION_AGE_S:
            self.stop(
                Code.STALE_OBSERVATION,
                f"No whole observation for {MAX_OBSERVATION_AGE_S} s. Check {slowest_stream}.",
            )
        elif self._planning_from and now - self._planning_from.stamp > MAX_PLAN_WAIT_S:
            self.stop(
                Code.POLICY_FAILED,
                f"No plan for {MAX_PLAN_WAIT_S} s. Check the {self.subtask.name} policy server.",
            )

    def stop(self, code: Code, message: str) -> None:
        if self._late_plans and code in (Code.TIME_LIMIT, Code.STALLED):
            message += f" {self._late_plans} plans came too late to play: free up the computer."
        self.outcome = self.outcome or Outcome(code, " ".join([message, *self._remarks]))

    @property
    def _steers_this_stage(self) -> bool:
        stage = self._stages[0]
        return self._steering and stage.subtask.steering.enabled and stage.successor is not None

    @property
    def _is_steering(self) -> bool:
        return self._steers_this_stage and self._terminal_since is not None

    @property
    def _replan_s(self) -> float:
        return self._stages[0].card.timing.replan_ticks * self._robot.period

    def _ticks_after(self, stamp: float, count: int) -> Floats:
        return stamp + self._robot.period * np.arange(1, count + 1)

    def _track_phase(self, remaining_s: float, now: float) -> None:
        terminal_s = self.subtask.steering.terminal_s
        if remaining_s > FALSE_ALARM_S:
            self._terminal_since = None
        elif remaining_s < terminal_s and self._terminal_since is None:
            self._terminal_since = now

    def _has_ended(self, remaining_s: float, is_familiar: bool, now: float) -> bool:
        # One estimate alone ends nothing: the phase must have begun with an earlier plan.
        if self._terminal_since is None or self._terminal_since == now:
            return False
        steering = self.subtask.steering
        if now - self._terminal_since >= steering.horizon_s:
            return True
        if self._steers_this_stage and steering.rule == "paper":
            return is_familiar
        return remaining_s < FINISHED_S and (is_familiar or not self._steers_this_stage)

    def _new_attempt(self, now: float) -> Attempt:
        self._terminal_since = None
        return Attempt(self._robot, self.subtask, self._replan_s, now)

    def _trouble(self, now: float, ended: bool, score: float, threshold: float) -> Outcome | None:
        if not self.subtask.recovery.enabled:
            return None
        if ended and len(self._stages) > 1:
            return failed_hand_off(self.subtask, self._stages[1].subtask.name, score, threshold)
        # An ending may well be still, or hide its object.
        return self._attempt.trouble(now) if self._terminal_since is None else None

    def _go_back(self, start: float, cause: str) -> None:
        """Retrace the latest motion, no faster than it was made, and then try again."""
        way = np.vstack([self._path.at(start), self._attempt.way_back()])
        times = start + self._replan_s * np.arange(len(way))
        self._path = self._path.then(JointTargets(times, way))
        self._next_plan_at = times[-1] + self._replan_s
        self._attempt = self._new_attempt(self._next_plan_at)
        self._retries += 1
        self._remarks.append(f"{cause} It was tried again.")

    def _end_stage(self, now: float, is_unfamiliar: bool) -> None:
        if len(self._stages) == 1:
            self.stop(Code.FINISHED, "Every sub-task ended.")
            return
        del self._stages[0]
        self._attempt, self._retries = self._new_attempt(now), 0
        if is_unfamiliar:
            name = self.subtask.name
            self._remarks.append(f"{name} began with its score above the threshold.")

    def _check_time_limit(self, now: float) -> None:
        subtask = self.subtask
        if now - self._attempt.began > subtask.time_limit_s:
            message = f"{subtask.name} did not end within its limit of {subtask.time_limit_s:g} s."
            self.stop(Code.TIME_LIMIT, message)
