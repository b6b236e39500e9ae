"""Gymnasium-Robotics' Adroit door with SkillWeave's observations and actions."""

import gymnasium
import numpy as np
from door_cameras import SIZE, VIEWS, Cameras
from gymnasium.spaces import Box, Dict
from gymnasium_robotics.envs.adroit_hand.adroit_door import AdroitHandDoorEnv

from skillweave import LazyImages

MAX_STEPS = 400
OPEN, WIDE_OPEN = 1.0, 1.35  # rad; the second is the environment's own success
# A sub-task is achieved once this joint has turned so many radians.
MILESTONES = {
    "reach": ("latch", 0.05),
    "unlatch": ("door_hinge", 0.05),
    "pull": ("door_hinge", OPEN),
}


class Door(gymnasium.Env):
    """One tick is one of its steps. The info adds `angle`, the door's, in radians.

    A picture is drawn when it is first read, which must be before the next reset moves the door.
    """

    def __init__(self, task, robot) -> None:
        self.inner = AdroitHandDoorEnv()
        model = self.inner.model
        self.cameras = Cameras(model)
        # The arm's servos pull towards 2.5 times their control, and the hand's towards the control.
        gains = -model.actuator_gainprm[:, 0] / model.actuator_biasprm[:, 1]
        self._middle, self._reach = gains * self.inner.act_mean, gains * self.inner.act_rng
        self.action_space = Box(self.target(-1), self.target(1), dtype=float)
        self.observation_space = Dict(
            images=Dict({name: Box(0, 255, (SIZE, SIZE, 3), np.uint8) for name in robot.cameras}),
            joints=Box(-np.inf, np.inf, (model.nu,), float),
            commands=self.action_space,
        )
        self._addresses = [model.joint(name).qposadr[0] for name in robot.joint_names]
        self._steps, self._achieved = 0, {}

    def target(self, action):
        """The joint target for one of the inner environment's actions, which span -1 to 1."""
        return self._middle + self._reach * np.clip(action, -1, 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.inner.reset(seed=seed, options=options)
        self._steps, self._achieved = 0, dict.fromkeys(MILESTONES, False)
        return self._observation(self.inner.data.qpos[self._addresses]), self._info()

    def step(self, action):
        action = (action - self._middle) / self._reach
        _, reward, *_ = self.inner.step(action)
        self._steps += 1
        observation, info = self._observation(self.target(action)), self._info()
        return observation, reward, info["angle"] >= WIDE_OPEN, self._steps >= MAX_STEPS, info

    def close(self) -> None:
        self.cameras.close()
        self.inner.close()

    def _observation(self, commands):
        state = self.inner.data.qpos.copy()
        images = LazyImages(list(VIEWS), lambda view: self.cameras.picture(view, state))
        return {"images": images, "joints": state[self._addresses], "commands": commands}

    def _info(self):
        data = self.inner.data
        for name, (joint, angle) in MILESTONES.items():
            self._achieved[name] |= bool(data.joint(joint).qpos[0] >= angle)
        angle = float(data.joint("door_hinge").qpos[0])
        return {"goal": angle >= OPEN, "achieved": dict(self._achieved), "angle": angle}
