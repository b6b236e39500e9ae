"""The environment seam: what happens when these targets are followed?"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Protocol

from skillweave_core.arrays import Floats, Pixels

# {"images": {camera: RGB uint8}, "joints": measured, "commands": the targets in force}
Observation = Mapping[str, Any]
# {"goal": whether the task's last goal holds}, and if it can tell, "achieved": {sub-task: bool}
Info = dict[str, Any]


class LazyImages(Mapping[str, Pixels]):
    """Pictures of one moment, each drawn when it is first used."""

    def __init__(self, cameras: list[str], draw: Callable[[str], Pixels]) -> None:
        self._cameras = cameras
        self._draw = cache(draw)

    def __getitem__(self, camera: str) -> Pixels:
        if camera not in self._cameras:
            raise KeyError(camera)
        return self._draw(camera)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cameras)

    def __len__(self) -> int:
        return len(self._cameras)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copied or pickled, it is a plain dict."""
        return dict, (dict(self),)


class Environment(Protocol):
    """What we use of a `gymnasium.Env`. It is made as `Class(task, robot, **settings)`.

    A step is one tick, and its action one joint target. One whose reset says `can_start` in its
    info, a list of sub-tasks, begins any of those when given `options={"subtask": name}`.
    """

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]: ...

    def step(self, action: Floats) -> tuple[Observation, Any, bool, bool, Info]:
        """The observation, a reward, whether it has terminated or was truncated, and the info."""

    def close(self) -> None: ...
