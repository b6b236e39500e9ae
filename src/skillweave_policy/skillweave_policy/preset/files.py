"""Reading a preset: its file, the files that it extends, and changes to single keys."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import Settings, load_yaml, validate
from skillweave_policy.preset import Preset

MAX_EXTENDS = 10
# From a preset's name or path, and the folder that a path is relative to, to its file.
Finder = Callable[[str, Path], Path]


class _PresetFile(Settings):
    model_config = ConfigDict(extra="allow")

    extends: str | None = None


def read_preset(name: str, find: Finder, overrides: Mapping[str, object]) -> Preset:
    """`overrides` are by dotted key, such as `timing.committed_ticks`."""
    path = find(name, Path())
    content = _with_parents(path, find, MAX_EXTENDS)
    for key, value in overrides.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        content = _merged(content, value)
    return validate(content, Preset, f"{path} or its overrides" if overrides else path)


def parse_overrides(assignments: Iterable[str]) -> dict[str, object]:
    """From `KEY=VALUE`, where the value is as in YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals and value.strip()):
            raise SkillWeaveError(
                f"Cannot set {assignment!r}. Give KEY=VALUE, as in image_size=96."
            )
        try:
            overrides[key.strip()] = YAML(typ="safe", pure=True).load(value)
        except (YAMLError, ValueError, RecursionError) as error:
            raise SkillWeaveError(
                f"Cannot set {assignment!r}. Write the value as in YAML."
            ) from error
    return overrides


def _with_parents(path: Path, find: Finder, depth: int) -> dict[str, Any]:
    file = load_yaml(path, _PresetFile)
    own = dict(file.model_extra or {})
    if file.extends is None:
        return own
    if depth == 0:
        raise SkillWeaveError(
            f"{path} extends itself, or more than {MAX_EXTENDS} presets. Correct its `extends`."
        )
    return dict(_merged(_with_parents(find(file.extends, path.parent), find, depth - 1), own))


def _merged(parent: Any, child: Any) -> Any:
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    return parent | {key: _merged(parent.get(key), value) for key, value in child.items()}
