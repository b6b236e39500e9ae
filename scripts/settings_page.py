"""Writes docs/settings.md from the settings' classes. A key's meaning is the comment above it."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from skillweave_collect.teleop.settings import Teleop
from skillweave_core.plugins import Plugin
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_core.topic_map import TopicMap
from skillweave_hw.hardware import Hardware
from skillweave_policy.preset import Preset

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """# Settings

<!-- scripts/settings_page.py writes this page from the code. -->

Every key of each YAML file. Sizes are in metres, radians and seconds unless a key says otherwise.

An unknown key is an error. A name is letters, digits and single underscores, and begins with a
letter. A file may have 256 kB and 20 levels. Where a key names a class, give `module:Class`, or
`{use: module:Class, settings: {...}}` to pass it keyword arguments.
"""
FILES: dict[str, tuple[type[BaseModel], str]] = {
    "Task file": (Task, "See [Teaching a task](teaching.md)."),
    "Robot file": (
        Robot,
        "See [the robot file](robots.md). The keys `urdf` and `tool_link` "
        "[read the joints and links from a URDF](robots.md#from-a-urdf).",
    ),
    "Hardware file": (Hardware, "See [Hardware](hardware.md)."),
    "Teleoperation file": (
        Teleop,
        "See [Collecting](collecting.md). Begin with a copy of `config/teleop/default.yaml`.",
    ),
    "Topic map": (TopicMap, "See [Bags](bags.md)."),
    "Preset": (
        Preset,
        "See [Presets](method.md#presets). The key `extends` names a preset that gives every key "
        "which this one leaves out. `skillweave preset NAME` prints the values in force. "
        "The sizes of augmentations are standard deviations unless they say otherwise.",
    ),
}
BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "maxItems": "up to {} items",
    "maxProperties": "up to {} items",
}


def sections_in(annotation: Any) -> list[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return [] if annotation is Plugin else [annotation]
    return [section for inner in get_args(annotation) for section in sections_in(inner)]


def places(section: type[BaseModel], path: str = "") -> Iterator[tuple[type[BaseModel], str]]:
    """Each section, with the dotted key under which it stands."""
    yield section, path
    for key, field in section.model_fields.items():
        for inner in sections_in(field.annotation):
            yield from places(inner, f"{path}.{key}".lstrip("."))


def meaning(section: type[BaseModel], key: str) -> str:
    """The comment above it, or else the summary of the section that it holds."""
    for owner in section.__mro__[: section.__mro__.index(BaseModel)]:
        if found := re.search(rf"((?:    # .*\n)+)    {key}:", inspect.getsource(owner)):
            return " ".join(line.removeprefix("    # ") for line in found[1].splitlines())
    for inner in sections_in(section.model_fields[key].annotation):
        if inner.__doc__:
            return " ".join(inspect.cleandoc(inner.__doc__).split("\n\n")[0].split())
    raise LookupError(f"Put a comment above {section.__name__}.{key}, which says what it means.")


def allowed(field: FieldInfo) -> str:
    schema = TypeAdapter(field.rebuild_annotation()).json_schema()
    options = [each for each in schema.get("anyOf", [schema]) if "prefixItems" not in each]
    choices = [f"`{choice}`" for each in options for choice in each.get("enum", ())]
    bounds = [
        words.format(f"{each[bound]:g}")
        for each in options
        for bound, words in BOUNDS.items()
        if bound in each
    ]
    return ", ".join(choices + bounds)


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) and not isinstance(value, Plugin):
        return ""
    plain = to_jsonable_python(value.use if isinstance(value, Plugin) else value)
    return "none" if plain in (None, "", [], {}) else f"`{json.dumps(plain).strip(chr(34))}`"


def table(section: type[BaseModel]) -> Iterator[str]:
    yield "| Key | Default | Allowed | Meaning |\n|---|---|---|---|"
    for key, field in section.model_fields.items():
        spelt = getattr(field.validation_alias, "choices", [key])[0]
        yield f"| `{spelt}` | {default(field)} | {allowed(field)} | {meaning(section, key)} |"


def page() -> str:
    lines = [INTRODUCTION]
    for title, (root, about) in FILES.items():
        paths: dict[type[BaseModel], list[str]] = {}
        for section, path in places(root):
            paths.setdefault(section, []).append(path)
        lines.append(f"## {title}\n\n{about}\n")
        for section, used in paths.items():
            if section is not root:
                lines.append(f"Under {', '.join(f'`{path}`' for path in used)}:\n")
            lines += [*table(section), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
