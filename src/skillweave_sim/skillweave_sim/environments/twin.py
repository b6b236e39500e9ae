"""The twin as a Gymnasium environment."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_core.task import Task
from skillweave_sim.cameras import Cameras
from skillweave_sim.environments import Info, LazyImages, Observation
from skillweave_sim.referee import Referee
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

SPARE_S = 5.0  # for each attempt, beyond its time limit


class _ImageSpace(spaces.Dict):
    def contains(self, x: Any) -> bool:
        return isinstance(x, Mapping) and super().contains(dict(x))


class TwinEnv(gymnasium.Env[Observation, Floats]):
    """Targets pass the robot's limiter, which allows the share `speed` of its speed limits.

    The reward is 1 while the task's last goal holds. An episode never terminates, since the agent
    says when it has finished. It is truncated once every time limit of the task has passed.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(
        self,
        task: Task,
        robot: Robot,
        speed: float = 1.0,
        changed_room: bool = False,
        shaken: bool = False,
    ) -> None:
        if not 0 < speed <= 1:
            raise SkillWeaveError(f"The speed is {speed}. Give a share above 0, and at most 1.")
        self.twin = Twin(robot, scene_for(task), changed_room, shaken)
        self.twin.gate.limiter.speed_scale = speed
        self.model: mujoco.MjModel = self.twin.model
        self.data: mujoco.MjData = self.twin.data
        self.metadata = self.metadata | {"render_fps": robot.rate_hz}
        self._task, self._referee = task, Referee(task, self.twin)
        self._cameras: Cameras | None = Cameras(self.twin)
        self._began: float | None = None
        # Each retry may go all the way back, and all the way forward again.
        passes = 1 + 2 * sum(s.recovery.retries for s in task.subtasks)
        self._longest_s = passes * sum(s.time_limit_s + SPARE_S for s in task.subtasks) / speed
        image = spaces.Box(0, 255, self._cameras.shape, np.uint8)
        vector = spaces.Box(-np.inf, np.inf, robot.home.shape, np.float64)
        images = _ImageSpace(dict.fromkeys(robot.cameras, image))
        self.observation_space = spaces.Dict(images=images, joints=vector, commands=vector)
        self.action_space = spaces.Box(robot.ranges[0], robot.ranges[1], dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """A seed gives the scene that it gives in `skillweave eval` and `skillweave run`."""
        super().reset(seed=seed)
        names = [subtask.name for subtask in self._task.subtasks]
        first = self._task.subtask((options or {}).get("subtask", names[0]))
        # Later times round otherwise, and contacts would magnify that into another rollout.
        self.twin.time = 0.0
        self._referee.reset(
            first.name, self.np_random.integers(2**31).item() if seed is None else seed
        )
        self._began = self.twin.time
        return self._observation(), self._info() | {"can_start": [*self._referee.stages]}

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, Info]:
        twin, target = self.twin, np.asarray(action, float)
        if self._began is None:
            raise SkillWeaveError("Reset the environment before its first step.")
        if target.shape != twin.robot.home.shape or not np.isfinite(target).all():
            raise SkillWeaveError(f"Give one finite target for each of {twin.robot.joint_names}.")
        twin.submit(JointTargets.single(twin.time + twin.robot.period, target))
        twin.tick()
        info, is_late = self._info(), twin.time - self._began > self._longest_s
        return self._observation(), float(info["goal"]), False, is_late, info

    def render(self) -> Any:
        """The cameras side by side."""
        return np.hstack(list(self._observation()["images"].values()))

    def close(self) -> None:
        if self._cameras is not None:
            self._cameras.close()
            self._cameras = None

    def _observation(self) -> Observation:
        twin = self.twin
        images = LazyImages(list(twin.robot.cameras), partial(self._draw, twin.pictured))
        return {"images": images, "joints": twin.joints, "commands": twin.commands}

    def _info(self) -> Info:
        achieved = {s.name: self._referee.has_achieved(s.name) for s in self._task.subtasks}
        return {"goal": achieved[[*self._referee.stages][-1]], "achieved": achieved}

    def _draw(self, moment: Floats, camera: str) -> Pixels:
        if self._cameras is None:
            raise SkillWeaveError("The environment is closed. Read its pictures before closing it.")
        return self._cameras.image(camera, moment)
