"""Names that SkillWeave accepts, from other people's words."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count, takewhile

MAX_LENGTH, MAX_OBJECT_WORDS = 48, 3
NAME = re.compile(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*")
ARTICLES = ("the", "a", "an")
AFTER_AN_OBJECT = re.compile(r"the|an?|and|then|(in|on)(to|side)?|to|from|with|at|of+|out|up|down")


def words_of(text: str) -> list[str]:
    """In lower case and without accents. kLeftHand has three."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", plain)]


def names_for(texts: Iterable[str], kind: str) -> list[str]:
    """A different name for each. `kind` begins any that would not begin with a letter."""
    names: list[str] = []
    for text in texts:
        name = text if NAME.fullmatch(text) else "_".join(words_of(text))
        name = name if name[:1].isalpha() else f"{kind}_{name}"
        if len(name) > MAX_LENGTH:
            name = name[: MAX_LENGTH + 1].rsplit("_", 1)[0][:MAX_LENGTH]
        name = name.rstrip("_")
        numbered = (f"{name}_{number}" for number in count(2))
        names.append(next(n for n in numbered if n not in names) if name in names else name)
    return names


def object_in(task: str) -> str:
    """The first thing that an English instruction speaks of, such as yellow_bottle."""
    words = words_of(task)
    start = next((at + 1 for at, word in enumerate(words) if word in ARTICLES), len(words))
    phrase = list(takewhile(lambda word: not AFTER_AN_OBJECT.fullmatch(word), words[start:]))
    return names_for([" ".join(phrase[:MAX_OBJECT_WORDS])], "object")[0]
