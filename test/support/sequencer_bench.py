"""The sequencer, between a perfect robot and a made-up policy."""

import numpy as np

from skillweave_core.frames import Frame
from skillweave_core.targets import JointTargets
from skillweave_core.task import Recovery, Steering, Subtask
from skillweave_policy.cards import PolicyCard
from skillweave_policy.planning import Plan
from skillweave_policy.preset import Timing
from skillweave_policy.sequencer import Sequencer
from skillweave_policy.stages import Stage
from skillweave_policy.steering import StartStates

TIMING = Timing(committed_ticks=4, chunk_ticks=12, replan_ticks=6)
CARD = PolicyCard.model_construct(timing=TIMING, image_size=32, fingerprint="")
NO_RECOVERY = Recovery(enabled=False)


class Bench:
    """A perfect robot, and a policy whose candidates nudge joint 1 at random."""

    def __init__(self, robot, steering=True, successor_at=0.15, recovery=NO_RECOVERY, **settings):
        self.robot, self.now, self.joints = robot, 0.0, robot.home
        self.requests, self.decisions, self.path = [], [], []
        starts = robot.home + np.outer(successor_at + np.linspace(-0.02, 0.02, 9), np.eye(23)[0])
        common = {"modality": "teleop", "object": "nut", "recovery": recovery, "time_limit_s": 8}
        first = Subtask(name="first", steering=Steering(threshold=0.3, **settings), **common)
        stages = [
            Stage(first, CARD, StartStates(robot, starts, first.steering)),
            Stage(Subtask(name="second", **common), CARD, None),
        ]
        self.sequencer = Sequencer(robot, stages, self.now, steering, seed=0)

    def frame(self):
        return self.frame_at(self.now, self.joints)

    def frame_at(self, stamp, joints):
        mask = np.full((8, 8), 255 * self.sees_object(stamp), np.uint8)
        return Frame(stamp, {}, joints, joints, {"nut": dict.fromkeys(self.robot.cameras, mask)})

    def sees_object(self, stamp):
        return True

    def plan(self, request, remaining_s):
        nudges = np.random.default_rng(request.seed).normal(0, 0.003, request.candidates)
        ramps = nudges[:, None, None] * np.arange(1, 13)[:, None] * np.eye(23)[0]
        return Plan(request.committed[-1] + ramps, remaining_s, {})

    def run(self, remaining_s=lambda now: 0.0, delay_ticks=0):
        due = None
        while self.sequencer.outcome is None:
            if request := self.sequencer.observe(self.frame()):
                self.requests.append(request)
                due = len(self.path) + delay_ticks
            if due == len(self.path):
                plan = self.plan(self.requests[-1], remaining_s(self.requests[-1].stamp))
                self.decisions.append(self.sequencer.accept(plan, self.now))
            targets = self.sequencer.targets(self.now)
            if len(targets.times):
                path = JointTargets.single(self.now, self.joints).then(targets)
                self.joints = path.at(self.now + self.robot.period)
            self.now += self.robot.period
            self.path.append(self.joints)
        return next((decision for decision in self.decisions if decision.ended), None)
