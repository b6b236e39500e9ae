"""Cast shadows, from a depth picture taken at the lamp.

MuJoCo's own shadows draw the scene three times for each camera, which Mesa's software renderer
takes five times as long over. Here one small depth picture serves all cameras.
"""

import cv2
import mujoco
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_sim.lab.room import BACKDROP_GROUP, TABLE_GROUP
from skillweave_sim.renderer import Renderer

MAP_SIZE = 224  # pixels, each about 5 mm wide
FOCUS, HALF_WIDTH = np.array([0.38, 0.03, 0.05]), 0.58  # m; nothing further out casts a shadow
DISTANCE, HALF_DEPTH = 4.0, 1.0  # m, from the lamp to the focus, and to either side of that
BIAS = 0.006  # about 12 mm in the map's depths, so that no surface shades itself
DARKNESS = 0.35  # the share of the light that a shadow takes


class Shadows:
    def __init__(self, model: mujoco.MjModel, renderer: Renderer) -> None:
        self._model, self._renderer = model, renderer
        self._casters = mujoco.MjvOption()
        self._casters.geomgroup[[TABLE_GROUP, BACKDROP_GROUP]] = False
        self._map = np.zeros((MAP_SIZE, MAP_SIZE), np.float32)
        self._to_map: Floats = np.eye(4)

    def cast(self) -> None:
        """Look from the lamp at what the renderer now shows."""
        forward = self._model.light_dir[0] / np.linalg.norm(self._model.light_dir[0])
        up = np.array([1, 0, 0]) - forward[0] * forward
        self._renderer.compose(0, self._casters)
        for eye in self._renderer.scene.camera:
            eye.pos, eye.forward = FOCUS - DISTANCE * forward, forward
            eye.up = up / np.linalg.norm(up)
            eye.frustum_near, eye.frustum_far = DISTANCE - HALF_DEPTH, DISTANCE + HALF_DEPTH
            eye.frustum_top = HALF_WIDTH * eye.frustum_near / DISTANCE
            eye.frustum_bottom = -eye.frustum_top
        self._renderer.draw(None, self._map)
        self._to_map = _projection(self._renderer.scene, MAP_SIZE, MAP_SIZE)

    def shade(self, view: Pixels, depth: Floats) -> Pixels:
        """Darken the view that the renderer has just drawn. Both arrays are bottom row first."""
        to_view = _projection(self._renderer.scene, *depth.shape)
        in_map = cv2.reprojectImageTo3D(depth, self._to_map @ np.linalg.inv(to_view))
        column, row, own_depth = cv2.split(in_map)
        nearest = cv2.remap(self._map, column, row, cv2.INTER_NEAREST)
        is_shaded = nearest > np.maximum(own_depth, 0) + BIAS
        light = cv2.blur(255 - is_shaded * np.uint8(255 * DARKNESS), (3, 3))
        shaded = cv2.multiply(view, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        return np.asarray(shaded, np.uint8)


def _projection(scene: mujoco.MjvScene, height: int, width: int) -> Floats:
    """(4, 4) from the base frame to column, row from the bottom, and depth from 1 near to 0 far."""
    eye = mujoco.mjv_averageCamera(*scene.camera)
    to_eye = np.eye(4)
    mujoco.mju_cross(to_eye[0, :3], eye.forward, eye.up)
    to_eye[1:3, :3] = eye.up, eye.forward
    to_eye[:3, 3] = -to_eye[:3, :3] @ eye.pos
    near, far = eye.frustum_near, eye.frustum_far
    focal = height / 2 * near / eye.frustum_top
    lens = (
        (focal, 0, (width - 1) / 2, 0),
        (0, focal, (height - 1) / 2, 0),
        (0, 0, -near / (far - near), near * far / (far - near)),
        (0, 0, 1, 0),
    )
    return np.asarray(lens @ to_eye)
