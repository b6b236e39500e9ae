"""What a mask file says of itself: whose pictures its masks cover, and how they were made."""

from enum import StrEnum

from pydantic import Field

from skillweave_core.settings import Settings


class Segmenter(StrEnum):
    TWIN = "twin"
    SAM2 = "sam2"
    SAM3 = "sam3"
    IMPORTED = "imported"  # made elsewhere, and so never made again unasked


class Click(Settings):
    """A prompt for SAM 2.1, in terms that outlast the names of its episode and its camera."""

    topic: str
    object: str
    seconds: float
    at: tuple[float, ...]


class Format1Digests(Settings):
    """All that format 1 kept of SAM's prompts, and of its model and stride."""

    prompts: str
    settings: str


class Recipe(Settings):
    segmenter: Segmenter
    model: str = ""
    stride: int = 1
    phrases: dict[str, str] = Field(default_factory=dict)  # SAM 3's, by object
    clicks: tuple[Click, ...] = ()  # SAM 2.1's, in this episode
    borrowed: tuple[Click, ...] = ()  # and in other episodes
    format1: Format1Digests | None = None


class MaskRecord(Settings):
    episode: str  # the bag's identity
    objects: list[str]
    # By the name that each camera then had, its topic in the bag. Format 1 does not say.
    topics: dict[str, str] | None
    recipe: Recipe
    doubts: list[str] = Field(default_factory=list)
