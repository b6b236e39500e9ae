"""The environment seam: what happens when these targets are followed?"""

from collections.abc import Mapping
from typing import Any, Protocol

from skillweave_core.arrays import Floats

# {"images": {camera: RGB uint8}, "joints": measured, "commands": the targets in force}
Observation = Mapping[str, Any]
# {"goal": whether the task's last goal holds}, and if it can tell, "achieved": {sub-task: bool}
Info = dict[str, Any]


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
