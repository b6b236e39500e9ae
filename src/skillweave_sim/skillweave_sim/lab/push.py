"""Somebody pushes the object aside while the hand is on its way to it."""

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot

DISTANCE = 0.03  # m
BEGINS = (0.1, 0.3)  # once the fingertips have closed this share of their gap to the object
SPEED, LAST_SPEED = 0.15, 0.03  # m/s; a loose object is slowed at the end, or it would slide on
URGENCY = 60.0  # per second, at which a loose object's velocity is corrected
CARRIED = 0.95  # the share of its weight that the pusher takes, so that friction cannot topple it
GIVE_UP_S = 1.0  # if something is in the way


class Push:
    """One push of a body along the table: a mocap body slides, and a free one is shoved."""

    def __init__(
        self,
        robot: Robot,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        body: str,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._data, self._body = model, data, model.body(body).id
        self._pads = [model.geom(f"{finger.name}_pad").id for finger in robot.hand.fingers]
        self._shapes = np.flatnonzero(model.body_rootid[model.geom_bodyid] == self._body)
        bearing = rng.uniform(0, 2 * np.pi)
        self._direction = np.array([np.cos(bearing), np.sin(bearing), 0])
        self._begins_at_gap = (1 - rng.uniform(*BEGINS)) * self._gap()
        self._origin: Floats | None = None
        self._left_s = GIVE_UP_S

    def step(self, period: float) -> None:
        """Act for the next `period` seconds."""
        data, mocap = self._data, self._model.body_mocapid[self._body]
        data.xfrc_applied[self._body] = 0
        if self._left_s <= 0 or (self._origin is None and self._gap() > self._begins_at_gap):
            return
        if self._origin is None:
            self._origin = data.xpos[self._body].copy()
        to_go = DISTANCE - (data.xpos[self._body] - self._origin) @ self._direction
        self._left_s -= period
        if to_go < 1e-6:
            self._left_s = 0
        elif mocap >= 0:
            data.mocap_pos[mocap] += min(to_go, SPEED * period) * self._direction
        else:
            self._shove(min(SPEED, LAST_SPEED + to_go * URGENCY / 3))

    def _shove(self, speed: float) -> None:
        model, data, body = self._model, self._data, self._body
        velocity = data.qvel[model.body_dofadr[body] :][:3] * (1, 1, 0)
        acceleration = URGENCY * (speed * self._direction - velocity) - CARRIED * model.opt.gravity
        force = model.body_subtreemass[body] * acceleration
        lever = data.subtree_com[body] - data.xipos[body]
        data.xfrc_applied[body] = (*force, *np.cross(lever, force))

    def _gap(self) -> float:
        return min(
            float(mujoco.mj_geomDistance(self._model, self._data, pad, shape, 1.0, None))
            for pad in self._pads
            for shape in self._shapes
        )
