"""What `inspect` found in each fit episode of a task, kept in that task's cache."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import skillweave_core
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder, fingerprint, source_digest, staged
from skillweave_core.robot import Robot
from skillweave_core.topic_map import find_topic_map
from skillweave_core.traits import Traits


class KeptReports:
    """Bags that are not in a task's folder, or in one that is read-only, are read each time."""

    def __init__(self, robot: Robot, topic_map: Path | None) -> None:
        code = source_digest(Path(skillweave_core.__path__[0]), Path(__file__).parent)
        self._settings = fingerprint([], robot.model_dump_json(), code)
        self._topic_map = topic_map

    def key(self, bag: Path) -> str | None:
        with suppress(OSError):
            topic_map = self._topic_map or find_topic_map(bag)
            return fingerprint([bag], self._settings, topic_map and topic_map.read_bytes())
        return None

    def find(self, bag: Path) -> tuple[dict[str, Any], Traits] | None:
        with suppress(OSError, ValueError):
            if file := _file_for(bag):
                key, report, traits = json.loads(file.read_bytes())
                if key is not None and key == self.key(bag):
                    return report | {"path": str(bag)}, Traits.from_json(traits, bag)
        return None

    def keep(self, bag: Path, key: str | None, report: dict[str, Any], traits: Traits) -> None:
        if file := _file_for(bag):
            with suppress(OSError, SkillWeaveError), staged(file) as draft:
                draft.write_text(json.dumps([key, report, traits.as_json()]))


def _file_for(bag: Path) -> Path | None:
    subtask = bag.absolute().parent
    if subtask.parent.name != "episodes":
        return None
    return TaskFolder(subtask.parents[1]).cache / ".inspected" / subtask.name / f"{bag.name}.json"
