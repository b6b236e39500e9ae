"""Running skills one after another, from observations alone. Times are in seconds.

The sequencer only takes turns among a skill's policy, monitors and hand-off, and keeps the path.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_policy.attempt import FINISHED_S, Attempt
from skillweave_policy.chain import Link
from skillweave_policy.handoffs import Choice
from skillweave_policy.monitors import Moment
from skillweave_policy.outcomes import Code, Decision, Outcome
from skillweave_policy.policies import Plan, PlanRequest
from skillweave_policy.retreat import Leg, Retreat, Trail
from skillweave_policy.skills import Skill

# Beyond these, the robot is stopped. A robot with a slow rate gets a few of its ticks.
MAX_OBSERVATION_AGE_S, MAX_PLAN_WAIT_S, MAX_MISSED_TICKS = 0.5, 2.0, 3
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
    took, up to that many ticks. `speed` is the robot's share of its speed limits. The skills' time
    runs at that share too, so that their plans do not run ahead of the robot.
    """

    def __init__(self, chain: Sequence[Link], now: float, seed: int, speed: float = 1.0) -> None:
        self.outcome: Outcome | None = None
        self.speed = speed
        self.is_paused = False
        self._chain, self._index = list(chain), 0
        self._robot = chain[0].skill.robot
        self._seeds = np.random.default_rng(seed)
        self._path = _no_path(self._robot)
        self._observed_at = self._next_plan_at = self._driving_from = now
        self._begin_attempt(now)
        self._has_started = False
        self._asked: Moment | None = None
        self._trail = Trail(self._robot)
        self._retreat: Retreat | None = None
        self._retries = Counter[int]()
        self._late_plans = 0
        self._remarks: list[str] = []

    @property
    def skill(self) -> Skill:
        """The one that is running."""
        return self._link.skill

    @property
    def _link(self) -> Link:
        return self._chain[self._index]

    def is_driving(self, now: float) -> bool:
        """False while the robot is an operator's, and must get no targets from here at all."""
        return not self.is_paused and now >= self._driving_from

    def pause(self) -> None:
        if not self.is_paused:
            self.is_paused = True
            self._remarks.append(f"The operator took over in {self.skill.name}.")

    def resume(self, now: float) -> None:
        """The skill carries on from wherever the robot now is, with its whole time limit."""
        if self.is_paused:
            self.is_paused = False
            self._driving_from = self._next_plan_at = now + HAND_BACK_S
            self._begin_attempt(self._driving_from)
            self._path = _no_path(self._robot)
            # The way that the operator took is not known, and so cannot be retraced.
            self._trail, self._retreat = Trail(self._robot), None

    def wants_plan(self, now: float) -> bool:
        is_due = now > self._next_plan_at - self._robot.period / 2
        return is_due and not self.is_paused and self._asked is None and self.outcome is None

    def observe(self, frame: Frame) -> PlanRequest | None:
        """Take a frame, and ask for a plan if one is due."""
        self._observed_at = frame.stamp
        if not self.wants_plan(frame.stamp) or not self._may_start(frame):
            return None
        link, skill, canvas = self._link, self.skill, self.skill.canvas
        if self._path.times[-1] < frame.stamp:
            self._path = JointTargets.single(frame.stamp, frame.commands)
        self._attempt.observe(frame, self.speed)
        self._trail.add(self._index, frame.commands)
        self._tick_s = self._robot.period / self.speed  # one speed holds for the whole plan
        self._next_plan_at = frame.stamp + skill.timing.replan_ticks * self._tick_s
        due = self._path.at(self._ticks_from(frame.stamp, 1 + skill.timing.committed_ticks))
        self._asked = Moment(frame, self._attempt.elapsed_s, due[0], due[1:], np.nan)
        return PlanRequest(
            subtask=skill.name,
            stamp=frame.stamp,
            # As small as the policy takes them, since they may have to cross a network.
            images={
                c: canvas.scaled(image) if canvas else image for c, image in frame.images.items()
            },
            masks={name: frame.masks[name] for name in skill.record.objects},
            joints=frame.joints,
            committed=due[1:],
            candidates=link.hand_off.candidates if self._attempt.is_terminal else 1,
            seed=int(self._seeds.integers(2**31)),
            first_masks=self._attempt.first_masks,
        )

    def accept(self, plan: Plan, now: float) -> Decision | None:
        """Take the answer to the last request: play a chunk of it, or end the skill.

        An answer that a pause has overtaken decides nothing. A malformed one is an error.
        """
        moment, self._asked = self._asked, None
        if moment is None:
            raise RuntimeError("A plan arrived that was not asked for.")
        if self.is_paused or moment.frame.stamp < self._driving_from - self._robot.period:
            return None
        self._require_playable(plan.chunks)
        link, attempt, frame = self._link, self._attempt, moment.frame
        moment = replace(moment, policy_estimate_s=plan.remaining_s)
        attempt.note_time_left(remaining_s := link.monitors.time_left(moment))
        choice = link.hand_off.choose(frame, plan.chunks, has_finished=remaining_s < FINISHED_S)
        ended = attempt.ends(choice.is_ready, remaining_s)
        trouble = link.monitors.check_progress(moment, is_terminal=ended or attempt.may_rest)
        if ended and not trouble:
            trouble = self._check_end(moment, choice)
        limit_s = link.skill.subtask.time_limit_s
        if not (ended or trouble) and attempt.elapsed_s > limit_s:
            message = f"{link.skill.name} did not end within its limit of {limit_s:g} s."
            trouble = Outcome(Code.TIME_LIMIT, message)
        retry = trouble is not None and self._may_retry(trouble)
        self._act(frame.stamp, now, choice, ended, trouble, retry)
        return Decision(
            stamp=frame.stamp,
            subtask=link.skill.name,
            remaining_s=remaining_s,
            terminal=attempt.is_terminal,
            ended=ended and not retry and (trouble is None or trouble.code == Code.HAND_OFF_FAILED),
            trouble=trouble.message if trouble else "",
            retry=retry,
            score=choice.score,
            threshold=choice.threshold,
            candidate_scores=choice.candidate_scores,
            latency_s=now - frame.stamp,
            attention=plan.attention,
        )

    def targets(self, now: float) -> JointTargets:
        """What the robot should do from now on. When paused or ended, nothing."""
        return self._path.after(now if self.outcome is None and not self.is_paused else np.inf)

    def target_at(self, time: float) -> Floats | None:
        """The one joint target that is due then, if there is a path to follow."""
        is_following = self.outcome is None and np.isfinite(self._path.times[-1])
        return self._path.at(time) if is_following else None

    def check_liveness(self, now: float, slowest_stream: str) -> None:
        """End the task if observations or plans have stopped coming."""
        max_age = max(MAX_OBSERVATION_AGE_S, MAX_MISSED_TICKS * self._robot.period)
        if now - self._observed_at > max_age:
            message = f"No whole observation for {max_age:g} s. Check {slowest_stream}."
            self.stop(Code.STALE_OBSERVATION, message)
        elif self._asked and now - self._asked.frame.stamp > MAX_PLAN_WAIT_S:
            message = f"No plan for {MAX_PLAN_WAIT_S} s. Check the {self.skill.name} policy server."
            self.stop(Code.POLICY_FAILED, message)

    def stop(self, code: Code, message: str) -> None:
        if self._late_plans and code in (Code.TIME_LIMIT, Code.STALLED):
            message += f" {self._late_plans} plans came too late to play: free up the computer."
        self.outcome = self.outcome or Outcome(code, " ".join([message, *self._remarks]))

    def _may_start(self, frame: Frame) -> bool:
        try:
            if self._retreat is not None:
                self._watch_retreat(self._retreat, frame)
            elif not self._has_started:
                self._has_started = True
                if trouble := self._link.monitors.check_start(frame, is_scored=False):
                    self.stop(trouble.code, f"{trouble.message} {REMEDY}")
        except SkillWeaveError as error:
            self.stop(Code.POLICY_FAILED, str(error))
        return self.outcome is None and self._retreat is None

    def _require_playable(self, chunks: Floats) -> None:
        name, ticks, joints = self.skill.name, self.skill.timing.replan_ticks, len(self._robot.home)
        shape = np.shape(chunks)
        if len(shape) != 3 or shape[0] == 0 or shape[1] < ticks or shape[2] != joints:
            raise SkillWeaveError(
                f"The {name} policy planned chunks of the shape {shape}. Have it give "
                f"(candidates, {ticks} ticks or more, {joints} joints)."
            )
        if not np.isfinite(chunks).all():
            raise SkillWeaveError(f"The {name} policy planned NaN. Train it again.")

    def _check_end(self, moment: Moment, choice: Choice) -> Outcome | None:
        if trouble := self._link.monitors.check_end(moment):
            return trouble
        if self._index == len(self._chain) - 1:
            return choice.objection
        successor = self._chain[self._index + 1]
        if refusal := successor.monitors.check_start(moment.frame, np.isfinite(choice.score)):
            return Outcome(Code.HAND_OFF_FAILED, refusal.message)
        return choice.objection

    def _act(
        self,
        stamp: float,
        now: float,
        choice: Choice,
        ended: bool,
        trouble: Outcome | None,
        retry: bool,
    ) -> None:
        timing = self.skill.timing
        # The last committed target is repeated, in case the old path ran out before it.
        times = self._ticks_from(
            stamp + timing.committed_ticks * self._tick_s, 1 + len(choice.chunk)
        )
        join = self._path.at(times[:1])
        if trouble and retry:
            self._retry(trouble, max(times[0], now))
        elif trouble:
            self.stop(trouble.code, f"{trouble.message} {REMEDY}")
        elif ended:
            self._path = self._path.then(JointTargets(times[:1], join))
            self._hand_over(stamp, is_unfamiliar=choice.score > choice.threshold)
        elif now > times[timing.replan_ticks]:
            # The part that was to be played has passed, and the rest would begin with a jump.
            self._late_plans += 1
        else:
            chunk = JointTargets(times, np.vstack([join, choice.chunk]))
            self._path = self._path.after(stamp - 1 - self._tick_s).then(chunk)

    def _ticks_from(self, start: float, count: int) -> Floats:
        return start + self._tick_s * np.arange(count)

    def _begin_attempt(self, now: float) -> None:
        self._attempt = Attempt(self.skill, now)
        self._link.monitors.begin()

    def _may_retry(self, trouble: Outcome) -> bool:
        recovery = self.skill.subtask.recovery
        # What covers a camera may be a person.
        if trouble.code == Code.VIEW_BLOCKED or self._retries[self._index] >= recovery.retries:
            return False
        return recovery.enabled or trouble.code != Code.TIME_LIMIT

    def _retry(self, trouble: Outcome, start: float) -> None:
        self._retries[self._index] += 1
        interval_s = self.skill.timing.replan_ticks * self._robot.period
        leg = self._trail.rewind(round(self.skill.subtask.recovery.rewind_s / interval_s))
        self._go_back(trouble, leg, start)

    def _go_back(self, trouble: Outcome, leg: Leg, start: float) -> None:
        self._index = leg.link
        self._retreat = Retreat(trouble, self.skill, leg, self._path.at(start), start, self.speed)
        self._path = self._path.then(self._retreat.path)

    def _watch_retreat(self, retreat: Retreat, frame: Frame) -> None:
        """It ends at the first place where a skill may begin."""
        trouble, now = retreat.trouble, frame.stamp
        self._next_plan_at = now + retreat.interval_s
        if not retreat.has_arrived(now):
            if obstacle := retreat.check_progress(frame):
                self.stop(obstacle.code, f"{trouble.message} On the way back: {obstacle.message}")
            return
        self._begin_attempt(now)
        monitors = self._link.monitors
        if retreat.may_resume:
            refusal = monitors.check_resumption(frame)
        else:
            refusal = monitors.check_start(frame, is_scored=False)
        if refusal is None:
            self._retreat = None
            self._remarks.append(f"{trouble.message} It was tried again from {self.skill.name}.")
            return
        leg = None if refusal.code == Code.VIEW_BLOCKED else self._trail.to_a_beginning()
        # A skill without retries may be one that cannot be undone, such as pouring.
        if leg and self._chain[leg.link].skill.subtask.recovery.retries:
            self._go_back(trouble, leg, now + retreat.interval_s)
        else:
            cause = f"{trouble.message} Going back did not help: {refusal.message}"
            self.stop(trouble.code, f"{cause} {REMEDY}")

    def _hand_over(self, now: float, is_unfamiliar: bool) -> None:
        if self._index == len(self._chain) - 1:
            self.stop(Code.FINISHED, "Every sub-task ended.")
            return
        self._index += 1
        self._begin_attempt(now)
        if is_unfamiliar:
            self._remarks.append(f"{self.skill.name} began with its score above the threshold.")
