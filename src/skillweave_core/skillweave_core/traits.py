"""What an episode is like, in few enough numbers to keep."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.looks import Look


@dataclass(frozen=True)
class Traits:
    """What the episodes of a sub-task are compared by. Times are in seconds."""

    path: Path
    is_correction: bool
    span: tuple[float, float]  # the stamps between which every stream runs
    start: Floats  # (joints,), measured
    end: Floats
    travel: Floats  # (joints,), from the lowest position to the highest
    lag_s: float  # by which the arm trails its commands; NaN if that cannot be told
    skews_s: dict[str, float]  # by camera
    looks: dict[str, Look]
    digest: str  # the same for two copies of a recording

    @property
    def duration_s(self) -> float:
        return self.span[1] - self.span[0]

    def as_json(self) -> str:
        """Without the path, so that it still holds when the episode has moved."""
        return json.dumps(asdict(self) | {"path": None}, default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str, path: Path) -> Self:
        kept = json.loads(text)
        kept |= {key: np.array(kept[key]) for key in ("start", "end", "travel")}
        kept["looks"] = {
            camera: Look(tuple(look["size"]), np.array(look["thumbnail"]))
            for camera, look in kept["looks"].items()
        }
        return cls(**kept | {"path": path, "span": tuple(kept["span"])})
