"""A series of trials on the disk: what was planned, and each trial as far as it has got."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, JsonValue

from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_core.settings import Settings, validate
from skillweave_policy.cards import FORMAT_VERSION
from skillweave_policy.skills import copy_skill, load_skills
from skillweave_policy.training_runs import TrainingRuns, require_plain_name

PLAN_FILE, TRIAL_FILE = "series.json", "trial.json"
DEFAULT_PLACEMENTS, MAX_CONTENDERS, MAX_NOTE = 20, 8, 500


class Contender(Settings):
    name: str
    identity: dict[str, JsonValue]


class SeriesPlan(Settings):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    subtasks: list[str]
    backend: str
    steering: bool
    contenders: list[Contender]
    placements: int
    seed: int
    # It decides the order, and is no seed that the operator could know.
    shuffle: int


class Trial(Settings):
    """`code` is empty until its rollout has ended. `verdicts` are in the sub-tasks' order."""

    number: int
    placement: int
    contender: int
    code: str = ""
    message: str = ""
    verdicts: dict[str, bool] = Field(default_factory=dict)
    is_void: bool = False
    note: str = ""


class Series:
    """Each change to a trial is on the disk before it counts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = _read(folder / PLAN_FILE, SeriesPlan)
        trials = (_read(path, Trial) for path in folder.glob(f"trial_*/{TRIAL_FILE}"))
        self.trials = sorted(trials, key=lambda trial: trial.number)

    @classmethod
    def open(cls, project: Project, name: str) -> Self:
        if name not in (known := series_names(project)):
            remedy = f"Choose from {', '.join(known)}" if known else "Begin with `run --trials`"
            raise SkillWeaveError(f"{project.folder.root} has no trials {name!r}. {remedy}.")
        return cls(project.folder.trials / name)

    @classmethod
    def begin_or_resume(
        cls,
        project: Project,
        name: str,
        policies: Sequence[str],
        placements: int | None,
        backend: str,
        seed: int,
        steering: bool,
    ) -> Self:
        """It keeps its own copy of the skills, so that no later training can change them."""
        require_plain_name(name)
        folder, subtasks = project.folder.trials / name, [s.name for s in project.task.subtasks]
        if folder.exists():
            series = cls(folder)
            series._require_same(project, policies, placements, backend)
            return series
        if len({*policies}) < len(policies) or len(policies) > MAX_CONTENDERS:
            raise SkillWeaveError(f"Name up to {MAX_CONTENDERS} --policies, and each only once.")
        runs, contenders = TrainingRuns(project.folder), []
        with staged(folder) as draft:
            draft.mkdir()
            for index, which in enumerate(policies or [None]):
                source = project.find_policies(which)
                for skill in load_skills(project.robot, project.task.subtasks, source):
                    if skill.subtask.is_taught and skill.folder.exists():
                        copy_skill(skill.folder, draft / "skills" / str(index) / skill.name)
                identity = runs.identity(source, project.task)
                label = which or runs.name_of(source) or "in use"
                contenders.append({"name": label, "identity": identity})
            given = {"subtasks": subtasks, "backend": backend, "steering": steering, "seed": seed}
            own = {"placements": placements or DEFAULT_PLACEMENTS, "shuffle": secrets.randbits(32)}
            plan = SeriesPlan.model_validate(given | own | {"contenders": contenders})
            (draft / PLAN_FILE).write_text(plan.model_dump_json() + "\n", encoding="utf-8")
        return cls(folder)

    @property
    def skills(self) -> Path:
        """It has a numbered folder for each contender."""
        return self.folder / "skills"

    @property
    def planned(self) -> int:
        return self.plan.placements * len(self.plan.contenders)

    @property
    def counted(self) -> list[Trial]:
        return [t for t in self.trials if not t.is_void and self.unjudged(t) is None]

    def unjudged(self, trial: Trial) -> str | None:
        """The sub-task whose verdict is due."""
        due = [] if trial.is_void else self.plan.subtasks[len(trial.verdicts) :]
        return next(iter(due), None)

    def upcoming(self) -> Trial | None:
        """A void trial is done again. Each placement has an order of its own."""
        done = {(trial.placement, trial.contender) for trial in self.counted}
        for placement in range(self.plan.placements):
            rng = np.random.default_rng([self.plan.shuffle, placement])
            for contender in rng.permutation(len(self.plan.contenders)).tolist():
                if (placement, contender) not in done:
                    number = 1 + max((trial.number for trial in self.trials), default=0)
                    return Trial(number=number, placement=placement, contender=contender)
        return None

    def folder_of(self, trial: Trial) -> Path:
        return self.folder / f"trial_{trial.number:04d}"

    def bag_of(self, trial: Trial) -> Path:
        return self.folder_of(trial) / "rollout"

    def ghost(self, placement: int) -> Path:
        """The folder with each camera's picture of where the objects belong."""
        return self.folder / "placements" / str(placement)

    def add(self, trial: Trial) -> None:
        self._write(trial)
        self.trials.append(trial)

    def amend(self, **changes: object) -> None:
        """The latest trial."""
        self._write(trial := self.trials[-1].model_copy(update=changes))
        self.trials[-1] = trial

    def judge(self, succeeded: bool) -> None:
        """After a failure, no later sub-task counts as achieved."""
        if not self.trials or (subtask := self.unjudged(self.trials[-1])) is None:
            raise SkillWeaveError("No verdict is due. Take the last one back to change it.")
        judged = [subtask] if succeeded else self.plan.subtasks[self.plan.subtasks.index(subtask) :]
        self.amend(verdicts=self.trials[-1].verdicts | dict.fromkeys(judged, succeeded))

    def note(self, text: str) -> None:
        if len(text) > MAX_NOTE:
            raise SkillWeaveError(f"Keep a note to {MAX_NOTE} characters.")
        self.amend(note="".join(c if c.isprintable() else " " for c in text).strip())

    def _write(self, trial: Trial) -> None:
        with staged(self.folder_of(trial) / TRIAL_FILE) as draft:
            draft.write_text(trial.model_dump_json() + "\n", encoding="utf-8")

    def _require_same(
        self, project: Project, policies: Sequence[str], placements: int | None, backend: str
    ) -> None:
        plan, names = self.plan, [contender.name for contender in self.plan.contenders]
        identity = TrainingRuns(project.folder).identity(self.skills / "0", project.task)
        for what, began, now in (
            ("--policies", names, [*policies] or names),
            ("--episodes", plan.placements, placements or plan.placements),
            ("--backend", plan.backend, backend),
            ("the sub-tasks", plan.subtasks, [subtask.name for subtask in project.task.subtasks]),
            ("the borrowed skills", plan.contenders[0].identity["borrowed"], identity["borrowed"]),
        ):
            if began != now:
                raise SkillWeaveError(
                    f"The trials {self.folder.name} began with {what} {began}, not {now}. "
                    "Go on as they began, or give these another name."
                )


def series_names(project: Project) -> list[str]:
    return sorted(path.parent.name for path in project.folder.trials.glob(f"[!.]*/{PLAN_FILE}"))


def _read[Record: Settings](path: Path, schema: type[Record]) -> Record:
    try:
        return validate(json.loads(path.read_bytes()), schema, source=path)
    except (OSError, ValueError) as error:
        raise SkillWeaveError(f"{path} is missing or damaged ({error}). Restore it.") from error
