"""What import and export both know of a LeRobot data set's description."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from skillweave_core.extras import require_extras
from skillweave_core.settings import Name, Settings
from skillweave_core.task import Modality

INFO_FILE, EXTRAS_FILE = "meta/info.json", "meta/skillweave.json"
STATE, ACTION, CAMERA_PREFIX = "observation.state", "action", "observation.images."


class Feature(BaseModel):
    dtype: str
    shape: tuple[int, ...] = ()
    names: Any = None
    info: dict[str, Any] | None = None

    @property
    def is_picture(self) -> bool:
        return self.dtype in ("video", "image")

    @property
    def is_depth(self) -> bool:
        return any(value is True and "is_depth_map" in k for k, value in (self.info or {}).items())

    @property
    def element_names(self) -> list[str] | None:
        """None unless each element has its own. They may be listed, nested, grouped or numbered."""
        names = self.names
        if isinstance(names, dict):
            is_numbered = all(isinstance(value, int) for value in names.values())
            names = sorted(names, key=names.__getitem__) if is_numbered else list(names.values())
        if not isinstance(names, list):
            return None
        flat = [str(n) for item in names for n in (item if isinstance(item, list) else [item])]
        return flat if (len(flat),) == (len(set(flat)),) == self.shape and all(flat) else None


class Info(Settings):
    """The part of meta/info.json that import reads."""

    model_config = ConfigDict(extra="ignore")

    codebase_version: str
    fps: float = Field(ge=1, le=1000)
    robot_type: str | None = None
    chunks_size: int = Field(default=1000, ge=1)
    total_episodes: int = Field(default=0, ge=0, le=10**6)
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]


class ExportedSubtask(Settings):
    modality: Modality
    objects: list[Name]


class Extras(Settings):
    """What our export adds, since LeRobot has no place for it."""

    hand: list[str]
    prismatic: list[str]
    subtasks: dict[str, ExportedSubtask]
    first_commands: list[list[float]]  # each episode's, as an action is the next tick's


def require_parquet() -> None:
    require_extras("LeRobot's format", "export")
