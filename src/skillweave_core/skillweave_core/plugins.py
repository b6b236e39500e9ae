"""Users' own classes, which a YAML file names as `module:Class`."""

import inspect
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import AfterValidator, Field, JsonValue, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import Settings

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")


class Plugin(Settings):
    """In YAML either a name, or `{use: name, settings: {...}}` with its keyword arguments."""

    use: str
    settings: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_name(cls, content: object) -> object:
        return {"use": content} if isinstance(content, str) else content

    def make(self, shipped: Mapping[str, str], *arguments: object) -> Any:
        """An instance. `shipped` gives the import path of each class that has a short name."""
        factory = import_object(shipped.get(self.use, self.use))
        try:
            inspect.signature(factory).bind(*arguments, **self.settings)
        except TypeError as error:
            raise SkillWeaveError(
                f"{self.use} cannot be made: {error}. Correct its settings or its constructor."
            ) from error
        return factory(*arguments, **self.settings)


def shipped_or_own(shipped: Collection[str]) -> AfterValidator:
    """For a name or a `Plugin`: one of these names in any letter case, or `module:Class`."""

    def check(value: str | Plugin) -> str | Plugin:
        if isinstance(value, Plugin):
            return value.model_copy(update={"use": check(value.use)})
        if value.lower() not in shipped and not IMPORT_PATH.fullmatch(value):
            ours = f"choose from {', '.join(shipped)}, or " if shipped else ""
            raise ValueError(f"{ours}name your own as module:Class")
        return value if ":" in value else value.lower()

    return AfterValidator(check)


def search_beside(file: Path) -> None:
    """Let the modules beside this file be imported. Installed ones of the same name come first."""
    if (folder := str(file.resolve().parent)) not in sys.path:
        sys.path.append(folder)


def import_object(path: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise SkillWeaveError(
            f"Cannot import {path}: {error}. Check the name, and install its module or put it "
            "beside the YAML file that names it."
        ) from error
