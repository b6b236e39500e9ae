"""A task in one folder that runs elsewhere: its file, robot, skills and code, but no episodes."""

import shutil
from collections.abc import Collection
from pathlib import Path

import yaml

from skillweave.project import Project
from skillweave_core.staging import filling
from skillweave_policy.engines.exports import carry_exports
from skillweave_policy.skills import Skill, copy_skill, load_skill, load_skills

TASK_FILE, ROBOT_FILE, SKILLS = "task.yaml", "robot.yaml", "skills"


def pack(task: Project, folder: str | Path, policies: str | Path | None = None) -> Path:
    """Fill a new or empty folder, and return its task file. `policies` is as for `load_agent`."""
    skills = load_skills(task.robot, task.task.subtasks, task.find_policies(policies))
    content = task.task.model_dump(mode="json", exclude_defaults=True, exclude={"preset"})
    with filling(folder := Path(folder).expanduser(), last=TASK_FILE) as draft:
        places: dict[Path, str] = {}
        for entry, skill in zip(content["subtasks"], skills, strict=True):
            if _is_stored(skill):
                if skill.folder not in places:
                    places[skill.folder] = _free_place(skill, places.values())
                    copy_skill(skill.folder, copy := draft / places[skill.folder])
                    carry_exports(load_skill(task.robot, skill.subtask, copy))
                entry["skill"] = places[skill.folder]
        for module in task.task.own_modules:
            _copy_module(task.task_file.parent / module, draft)
        # Written out in full, so that it needs no URDF beside it.
        _write(draft / ROBOT_FILE, task.robot.model_dump(mode="json", exclude_defaults=True))
        _write(draft / TASK_FILE, content | {"robot": ROBOT_FILE})
    return folder / TASK_FILE


def _write(path: Path, content: object) -> None:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path.write_text(text, encoding="utf-8")


def _free_place(skill: Skill, taken: Collection[str]) -> str:
    """The folder keeps its name, by which the twin knows the skill."""
    plain = f"{SKILLS}/{skill.folder.name}"
    return f"{SKILLS}/for-{skill.name}/{skill.folder.name}" if plain in taken else plain


def _is_stored(skill: Skill) -> bool:
    return skill.subtask.move_to is None and skill.folder.exists()


def _copy_module(module: Path, into: Path) -> None:
    """One that is installed, and not beside the task file, must be installed there too."""
    if module.is_dir():
        shutil.copytree(module, into / module.name, ignore=shutil.ignore_patterns("__pycache__"))
    elif (file := module.with_suffix(".py")).exists():
        shutil.copy(file, into)
