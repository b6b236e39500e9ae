"""gym-pusht with SkillWeave's observations and actions. One of its units is a millimetre."""

import gymnasium
import numpy as np
from gym_pusht.envs import PushTEnv
from gymnasium.spaces import Box, Dict

METRES, MAX_STEPS = 0.001, 300


class PushT(gymnasium.Env):
    """The info adds `coverage`: the share of the goal that the block covers."""

    def __init__(self, task, robot) -> None:
        self.inner = PushTEnv(obs_type="pixels_agent_pos")
        self.action_space = Box(*robot.ranges, dtype=float)
        self.observation_space = Dict(
            images=Dict(top=self.inner.observation_space["pixels"]),
            joints=Box(-np.inf, np.inf, (2,), float),
            commands=self.action_space,
        )
        self._steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        seen, _ = self.inner.reset(seed=seed, options=options)
        self._steps = 0
        return _observation(seen, METRES * seen["agent_pos"]), {"goal": False}

    def step(self, action):
        target = np.clip(action, self.action_space.low, self.action_space.high)
        seen, reward, is_solved, _, info = self.inner.step(target / METRES)
        self._steps += 1
        info = {"goal": bool(is_solved), "coverage": info["coverage"]}
        return _observation(seen, target), reward, info["goal"], self._steps >= MAX_STEPS, info


def _observation(seen, commands):
    joints = METRES * seen["agent_pos"]
    return {"images": {"top": seen["pixels"]}, "joints": joints, "commands": commands}


def never(frame) -> bool:
    """The benchmark gives every rollout all of its steps, so the skill does not end itself."""
    return False
