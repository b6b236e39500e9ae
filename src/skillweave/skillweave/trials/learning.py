"""Teaching the skills' monitors what the verdicts of all trials have shown."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skillweave.project import Project
from skillweave.report.recorded import RecordedRollout, frames_of
from skillweave.trials.series import Series, series_names
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import fingerprint, staged
from skillweave_policy.monitors.verdicts import VERDICTS_FILE, Ending, ending_of
from skillweave_policy.outcomes import Code
from skillweave_policy.training.verdicts import learn_rule


def learn_from_verdicts(project: Project) -> None:
    """Each skill in use that has verdicts gets a rule for its endings, or loses an old one."""
    judged = [*_judged_endings(project)]
    for subtask in project.task.subtasks:
        own = [
            (ending, not succeeded) for name, ending, succeeded in judged if name == subtask.name
        ]
        if not own or not (skill := project.folder.policies / subtask.name).is_dir():
            continue
        rule, words = learn_rule(*zip(*own, strict=True))
        print(f"{subtask.name}: {words}.", file=sys.stderr)
        if rule is None:
            (skill / VERDICTS_FILE).unlink(missing_ok=True)
        else:
            with staged(skill / VERDICTS_FILE) as draft:
                draft.write_text(rule.model_dump_json() + "\n", encoding="utf-8")


def _judged_endings(project: Project) -> Iterator[tuple[str, Ending, bool]]:
    """A series that cannot be used must not keep a training from being saved."""
    for name in series_names(project):
        try:
            series = Series.open(project, name)
            project.require_episodes_from(twin=series.plan.backend != "real")
            for trial in series.counted:
                endings = _endings(project, bag) if (bag := series.bag_of(trial)).exists() else {}
                for subtask, succeeded in trial.verdicts.items():
                    if subtask in endings:
                        yield subtask, endings[subtask], succeeded
                    if not succeeded:  # nobody was asked about the later ones
                        break
        except SkillWeaveError as error:
            print(f"Warning: the verdicts of {name} are left out. {error}", file=sys.stderr)


def _endings(project: Project, bag: Path) -> dict[str, Ending]:
    """By sub-task, of those that came to their own end."""
    task, robot = project.task, project.robot
    objects = {subtask.name: subtask.masked_objects for subtask in task.subtasks}
    key = fingerprint([bag], objects, robot.joint_names, robot.cameras)
    kept = project.folder.cache / ".endings" / f"{key}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(kept.read_bytes()))
    log = RecordedRollout(bag, task, robot).log
    ends = [decision for decision in log.decisions if decision.ended]
    # Verdicts on the endings that a monitor refused are the only ones that can overrule it.
    if log.status and log.status.code == Code.BAD_END.name:
        ends += log.decisions[-1:]
    endings: dict[str, Ending] = {
        end.subtask: ending_of(frame, robot, objects[end.subtask])
        for frame in frames_of(bag, task, robot)
        for end in ends
        if end.subtask in objects and abs(frame.stamp - end.stamp) < robot.period / 2
    }
    with staged(kept) as draft:
        draft.write_text(json.dumps(endings))
    return endings
