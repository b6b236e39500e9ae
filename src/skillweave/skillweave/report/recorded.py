"""A rollout read back from its bag."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from skillweave.evaluation.results import Rollout
from skillweave.graph.rollout_bag import OWN_TOPICS, register_own_messages
from skillweave.graph.run_log import RolloutLog
from skillweave.project import Project
from skillweave.report.page import write_report
from skillweave.report.plots import Course, Interval
from skillweave_core.arrays import Floats
from skillweave_core.bags import open_bag
from skillweave_core.episode import deserialise
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import targets_from
from skillweave_core.robot import Robot
from skillweave_core.ros import names
from skillweave_core.targets import JointTargets
from skillweave_core.task import Task
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import Skill, load_skills
from skillweave_policy.training_runs import BUNDLED, skill_digests

ACHIEVED = "achieved"  # the note with the twin's verdicts, as JSON
CUT_OFF = Outcome(Code.CANCELLED, "The recording ends before the task did.")


class RecordedRollout:
    def __init__(self, path: Path, task: Task, robot: Robot) -> None:
        register_own_messages()
        self.path, self._task, self._robot = path, task, robot
        self.log = RolloutLog()
        self._times: list[float] = []
        self._targets: list[Floats] = []
        with open_bag(path) as bag:
            self.notes, self.topics = bag.notes, bag.topics
            for record in bag.records([*OWN_TOPICS, robot.topics.joint_targets]):
                self.log.hear(record)
                if record.topic == robot.topics.joint_targets:
                    message = deserialise(record)
                    self._plan(
                        targets_from(message, robot.joint_names, record.received), record.received
                    )

    def rollout(self) -> Rollout:
        log, status = self.log, self.log.status
        if status is None:
            raise SkillWeaveError(
                f"{self.path} has no task running on {names.TASK_STATUS}. Give a bag that "
                "`skillweave run` recorded."
            )
        ran = {self._task.subtask(each.subtask).name: each.ended for each in log.decisions}
        log.achieved = json.loads(self.notes[ACHIEVED]) if ACHIEVED in self.notes else ran
        outcome = Outcome(Code[status.code], status.message) if status.code else CUT_OFF
        judged = ACHIEVED in self.notes
        return log.rollout([*log.achieved], status.seed, status.steering, outcome, judged)

    def report(self, page: Path, rollout: Rollout, skills: Sequence[Skill]) -> Rollout:
        """As `write_report`."""
        planned = JointTargets(np.array(self._times), np.array(self._targets))
        course = Course(planned, self.log.speed, self.log.takeovers)
        frames = frames_of(self.path, self._task, self._robot, self.log.takeovers)
        return write_report(page, self._task, self._robot, skills, rollout, frames, course)

    def _plan(self, targets: JointTargets, now: float) -> None:
        """Each message replaces what was due from its first target on. An empty one, all."""
        begins = targets.times[0] if len(targets.times) else now
        while self._times and self._times[-1] > begins - 1e-4:
            del self._times[-1], self._targets[-1]
        self._times += targets.times.tolist()
        self._targets += [*targets.positions]


def report_bag(project: Project, bag: Path) -> Path:
    """With the band and the limits of those skills that the bag names, if they can be found."""
    recorded, folder = RecordedRollout(bag, project.task, project.robot), project.folder
    rollout, wanted = recorded.rollout(), json.loads(recorded.notes.get("policies", "{}"))
    known = folder.policies, project.skills_folder(BUNDLED), *folder.trainings.glob("[!.]*")
    found = [policies for policies in known if skill_digests(policies) == wanted.get("skills")]
    skills = load_skills(project.robot, project.task.subtasks, found[0]) if found else []
    recorded.report(
        page := bag.absolute().with_name(f"{bag.absolute().name}.html"), rollout, skills
    )
    return page


def frames_of(
    path: Path, task: Task, robot: Robot, left_out: Sequence[Interval] = ()
) -> Iterator[Frame]:
    """A rollout's frames as the sequencer had them, with their predicted masks."""
    assembler = FrameAssembler(robot, task.masked_objects)
    with open_bag(path) as bag:
        for record in bag.records(assembler.topic_types):
            if not any(began < record.received < ended for began, ended in left_out):
                for frame in assembler.add(record.topic, deserialise(record)):
                    yield frame.framed(robot)
