"""A Gymnasium environment: a gantry, seen in blue, over a table on which two markers lie."""

import gymnasium
import numpy as np

SIDE_M, PIXELS, MARKER_RADIUS_M, TOLERANCE_M = 0.3, 32, 0.025, 0.02


def disc(centre):
    grid = (np.indices((PIXELS, PIXELS)).T + 0.5) * SIDE_M / PIXELS
    return np.linalg.norm(grid - centre, axis=2) < MARKER_RADIUS_M


class MarkerEnv(gymnasium.Env):
    def __init__(self, task, robot):
        self.action_space = gymnasium.spaces.Box(*robot.ranges, dtype=float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, red, green = self.np_random.uniform(0.03, 0.27, (3, 2))
        self.goal = (red + green) / 2
        self.masks = {"red": disc(red), "green": disc(green)}
        return self._observation(), self._info()

    def step(self, action):
        self.position = np.clip(action, 0, SIDE_M)
        return self._observation(), 0.0, False, False, self._info()

    def _observation(self):
        image = (40 + 200 * np.dstack([*self.masks.values(), disc(self.position)])).astype(np.uint8)
        return {"images": {"top": image}, "joints": self.position, "commands": self.position}

    def _info(self):
        return {"goal": bool(np.linalg.norm(self.position - self.goal) < TOLERANCE_M)}
