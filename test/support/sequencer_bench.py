"""The sequencer, between a perfect robot and a made-up policy."""

from pathlib import Path

import numpy as np

from skillweave_core.frames import Frame
from skillweave_core.targets import JointTargets
from skillweave_core.task import Recovery, Steering, Subtask
from skillweave_policy.chain import Repertoire
from skillweave_policy.policies import Plan
from skillweave_policy.preset import Timing
from skillweave_policy.sequencer import Sequencer
from skillweave_policy.skills import Skill, SkillRecord

TIMING = Timing(committed_ticks=4, chunk_ticks=12, replan_ticks=6)
NO_RECOVERY = Recovery(enabled=False)


def made_up_skill(robot, subtask, starts):
    about = SkillRecord.about(subtask, robot)
    record = SkillRecord(fingerprint="", timing=TIMING, start_states=starts.tolist(), **about)
    return Skill(subtask, robot, Path("nowhere"), record, {})


class Bench:
    """A perfect robot, and a policy whose candidates nudge joint 1 at random."""

    def __init__(self, robot, steering=True, successor_at=0.15, recovery=NO_RECOVERY, **settings):
        self.robot, self.now, self.joints = robot, 0.0, robot.home
        self.requests, self.decisions, self.path = [], [], []
        starts = robot.home + np.outer(np.linspace(-0.02, 0.02, 9), np.eye(23)[0])
        common = {"modality": "teleop", "object": "nut", "recovery": recovery, "time_limit_s": 8}
        first = Subtask(name="first", steering=Steering(threshold=0.3, **settings), **common)
        second = Subtask(name="second", **common)
        self.steering = steering
        self.skills = [
            made_up_skill(robot, first, starts),
            made_up_skill(robot, second, starts + successor_at * np.eye(23)[0]),
        ]
        self.begin(self.skills)

    def begin(self, skills):
        chain = Repertoire(skills).chain(["first", "second"], self.steering)
        self.sequencer = Sequencer(chain, self.now, seed=0)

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
