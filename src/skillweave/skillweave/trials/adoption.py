"""Successful trials as demonstrations."""

import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from skillweave.project import Project
from skillweave.report.recorded import RecordedRollout
from skillweave.trials.series import Series
from skillweave_collect.cutting import Part, cut
from skillweave_collect.labelling.episodes import every_episode
from skillweave_core.bags import bag_notes
from skillweave_core.errors import SkillWeaveError

TRIAL = "trial"  # the note on an episode that names its series and its number


def adopt(project: Project, series: Series) -> list[Path]:
    """Add an episode for each taught sub-task of each successful trial, once."""
    project.require_episodes_from(twin=series.plan.backend != "real")
    episodes = []
    with project.folder.locked():
        adopted = {bag_notes(episode).get(TRIAL) for episode in every_episode(project)}
        for trial in series.counted:
            name = f"{series.folder.name}/{trial.number}"
            if all(trial.verdicts.values()) and name not in adopted:
                try:
                    recorded = RecordedRollout(series.bag_of(trial), project.task, project.robot)
                    parts = [*_parts(project, recorded, name)]
                    episodes += cut(project, recorded.path, parts, recorded.log.speed)
                except SkillWeaveError as error:
                    print(f"Trial {trial.number} is left out. {error}", file=sys.stderr)
    return episodes


def _parts(project: Project, recorded: RecordedRollout, name: str) -> Iterator[Part]:
    """A policy must not learn to go back, or to wait for a time limit."""
    log = recorded.log
    if any(decision.trouble for decision in log.decisions) or len(log.speeds) > 1:
        raise SkillWeaveError("A monitor objected, or the robot's speed was changed.")
    if log.status is None or log.status.code != "FINISHED":
        raise SkillWeaveError("Its recording does not show the task coming to its own end.")
    for subtask, (first, *_, last) in groupby(log.decisions, lambda decision: decision.subtask):
        if project.task.subtask(subtask).is_taught:
            yield Part(subtask, first.stamp, last.stamp, {"modality": "policy", TRIAL: name})
