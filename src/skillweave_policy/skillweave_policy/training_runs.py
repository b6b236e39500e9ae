"""Training runs: each keeps all of a task's skills as they were at its end, under a name."""

import hashlib
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, fingerprint, staged
from skillweave_core.settings import Settings, validate
from skillweave_core.task import Task
from skillweave_policy.cards import FORMAT_VERSION, read_versioned
from skillweave_policy.skills import copy_skill

RUN_FILE = "training.json"
BUNDLED = "bundled"
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class RunRecord(Settings):
    """Each skill's own record has its settings, seed, episodes and code version."""

    format_version: int = FORMAT_VERSION
    finished: datetime
    started_from: str | None = None


def require_plain_name(name: str) -> None:
    if not NAME.fullmatch(name) or name == BUNDLED:
        raise SkillWeaveError(
            f"{name!r} will not do as a name. Use up to 64 letters, digits, dots, hyphens and "
            f"underscores, begin with a letter or a digit, and avoid {BUNDLED!r}."
        )


def skill_digests(policies: Path) -> dict[str, str]:
    """By sub-task. A skill's cards hold the digests of its weights, so those are not read."""
    folders = sorted(path for path in policies.glob("[!.]*") if path.is_dir())
    return {folder.name: _digest(folder) for folder in folders}


def _digest(skill: Path) -> str:
    cards = b"".join(card.read_bytes() for card in sorted(skill.rglob("*.json")))
    return hashlib.sha256(cards).hexdigest()[:16]


@dataclass(frozen=True)
class TrainingRuns:
    folder: TaskFolder

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.trainings.glob(f"[!.]*/{RUN_FILE}"))

    def path(self, name: str) -> Path:
        if name not in (names := self.names()):
            remedy = f"Choose from {', '.join(names)}" if names else "Run `skillweave train`"
            raise SkillWeaveError(f"{self.folder.root} has no training run {name!r}. {remedy}.")
        return self.folder.trainings / name

    def record(self, name: str) -> RunRecord:
        path = self.path(name) / RUN_FILE
        return validate(read_versioned(path), RunRecord, source=path)

    def name_of(self, policies: Path) -> str | None:
        """A run that holds exactly these skills."""
        if policies.resolve().parent == self.folder.trainings.resolve():
            return policies.resolve().name
        digests, runs = skill_digests(policies), self.folder.trainings
        return next((n for n in self.names() if skill_digests(runs / n) == digests), None)

    def identity(self, policies: Path, task: Task) -> dict[str, object]:
        """What names these skills in a result."""
        borrowed = {
            s.name: _digest(Path(s.skill)) for s in task.subtasks if s.skill and "/" in s.skill
        }
        return {
            "run": self.name_of(policies),
            "skills": skill_digests(policies),
            "borrowed": borrowed,
        }

    def require_free(self, name: str) -> None:
        require_plain_name(name)
        if (self.folder.trainings / name).exists():
            raise SkillWeaveError(f"There is already a training run {name}. Choose another name.")

    def save(self, name: str | None, started_from: str | None = None) -> str:
        """Keep the skills in use. Without a name, only if no run holds them yet."""
        if name is None and (known := self.name_of(self.folder.policies)):
            return known
        numbered = (f"run_{number}" for number in count(1 + len(self.names())))
        name = name or next(n for n in numbered if not (self.folder.trainings / n).exists())
        record = RunRecord(finished=datetime.now(UTC), started_from=started_from)
        with staged(self.folder.trainings / name) as draft:
            shutil.copytree(self.folder.policies, draft, ignore=shutil.ignore_patterns(".*"))
            (draft / RUN_FILE).write_text(record.model_dump_json() + "\n", encoding="utf-8")
        return name

    def use(self, name: str) -> None:
        """Put this run's skills back in use."""
        run = self.path(name)
        self.install({subtask: run / subtask for subtask in skill_digests(run)})

    def install(self, skills: Mapping[str, Path]) -> None:
        """Put these folders in use, by sub-task: all of them, or none."""
        with ExitStack() as together:
            for subtask, source in skills.items():
                if (installed := self.folder.policies / subtask).exists():
                    self._keep(installed)
                shutil.copytree(source, together.enter_context(staged(installed)))

    def _keep(self, installed: Path) -> None:
        """It may have taken days, and a forgotten --preset must not cost them."""
        copies = (self.folder.trainings / name / installed.name for name in self.names())
        if _digest(installed) in map(_digest, copies):
            return
        kept = self.folder.replaced / f"{installed.name}-{fingerprint([installed])}"
        copy_skill(installed, kept)
        print(f"The previous {installed.name} is kept in {kept}", file=sys.stderr)
