"""Reading YAML files into validated, immutable settings."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from skillweave_core.errors import SkillWeaveError

MAX_FILE_BYTES = 256_000
MAX_NESTING = 20

# Names become folders, topics and node names, so they keep to what all three accept.
NAME_PATTERN = r"^[A-Za-z](_?[A-Za-z0-9])*$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN, max_length=60)]
Vector3 = tuple[float, float, float]
# For keywords, which mean the same in any letter case.
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
# For lists, whose brackets people leave out when there is one item.
ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Settings(BaseModel):
    """A record in which an unknown key, a non-finite number or `true` for a number is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _is_no_number_given_as_true(cls, content: Any, parse: Callable[[Any], Self]) -> Self:
        settings = parse(content)
        for key, given in content.items() if isinstance(content, dict) else ():
            if isinstance(given, bool) and type(getattr(settings, key, None)) in (int, float):
                raise ValueError(f"{key} is a number, not {str(given).lower()}")
        return settings


class _WithoutDates(SafeConstructor):
    """No setting is a date, so what looks like one stays text."""


_WithoutDates.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def load_yaml[SettingsT: Settings](path: Path, schema: type[SettingsT]) -> SettingsT:
    """Read a YAML 1.2 file, in which `1e-4` is a number and a repeated key is an error."""
    parser = YAML(typ="safe", pure=True)
    parser.Constructor, parser.max_depth = _WithoutDates, MAX_NESTING
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SkillWeaveError(f"{path} is over {MAX_FILE_BYTES} bytes. Is it the right file?")
        content = parser.load(path.read_bytes())
    except OSError as error:
        raise SkillWeaveError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    # The parser lets Python's own errors through, for values such as `0x_` and `!!int a`.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise SkillWeaveError(
            f"{path} is not valid YAML, which is indented and spaced with plain spaces only. "
            f"Correct this:\n{error}"
        ) from error
    return validate(content, schema, source=path)


def validate[SettingsT: Settings](
    content: Any, schema: type[SettingsT], source: Path | str
) -> SettingsT:
    """Check parsed content, and name the file and each key that is wrong."""
    try:
        return schema.model_validate(content, context=source)
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem, schema)}" for problem in error.errors()[:10])
        raise SkillWeaveError(f"Correct these in {source}:\n{problems}") from error


def _describe(problem: Any, schema: type[Settings]) -> str:
    key = ".".join(str(part) for part in problem["loc"]) or "the whole file"
    if problem["type"] == "value_error" and not problem["loc"]:  # which names its own keys
        return str(problem["msg"].removeprefix("Value error, "))
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key; {_suggestion(problem['loc'], schema)}"
    if problem["input"] is None and problem["loc"]:
        return f"{key}: give it a value"
    plain_words = {
        "missing": "this key is required",
        "string_pattern_mismatch": "use only A to Z, digits and single underscores, starting with "
        "a letter; a topic is such names, each after a /",
        "model_type": "should hold `key: value` pairs",
    }
    message = plain_words.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{key}: {message}"


def _suggestion(location: tuple[str | int, ...], schema: type[Settings]) -> str:
    *way, unknown = map(str, location)
    for part in way:
        if part in schema.model_fields:  # and not a list's index or a name of the user's
            schema = _section_in(schema.model_fields[part].annotation) or schema
    known = list(schema.model_fields)
    close = get_close_matches(unknown.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"


def _section_in(annotation: Any) -> type[Settings] | None:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return value

    return AfterValidator(check)


def require_unique(names: list[str], what: str) -> None:
    """Raise the ValueError of a validator if a name repeats."""
    repeated = sorted({name for name in names if names.count(name) > 1})
    if repeated:
        raise ValueError(f"each {what} needs its own name, but {', '.join(repeated)} repeats")
