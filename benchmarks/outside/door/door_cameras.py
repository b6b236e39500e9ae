"""Two fixed views of the Adroit door, drawn through EGL, and the handle's mask for labelling."""

import importlib
import os
from contextlib import suppress

import mujoco
import numpy as np

SIZE = 96
FOCUS, DISTANCE = (0.08, 0.0, 0.28), 1.05  # m
VIEWS = {"front": (90, -45), "side": (42, -25)}  # azimuth and elevation in degrees
SEGMENTATION = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]


class Cameras:
    """Each method takes the model's joint positions, the door's included."""

    def __init__(self, model: mujoco.MjModel) -> None:
        # Triton, which torch loads when training starts, crashes if Mesa's LLVM came first.
        with suppress(ModuleNotFoundError):
            importlib.import_module("triton")
        os.environ.setdefault("LP_NUM_THREADS", "0")
        os.environ["PYOPENGL_PLATFORM"] = "egl"
        self._gl = importlib.import_module("mujoco.egl").GLContext(SIZE, SIZE)
        self._gl.make_current()
        # In software, shadows, reflections and multisampling take ten times as long as the rest.
        quality = model.vis.quality
        quality.offsamples, quality.numslices, quality.numstacks, quality.numquads = 0, 12, 6, 1
        quality.shadowsize, model.light_castshadow[:], model.mat_reflectance[:] = 0, 0, 0
        model.vis.global_.offwidth = model.vis.global_.offheight = SIZE
        self._model, self._data = model, mujoco.MjData(model)
        self._scene = mujoco.MjvScene(model, 250)  # so that a shape's number fits in one byte
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def picture(self, view: str, state: np.ndarray, segmented: bool = False) -> np.ndarray:
        model, data, scene = self._model, self._data, self._scene
        data.qpos[:] = state
        mujoco.mj_fwdKinematics(model, data)
        camera = mujoco.MjvCamera()
        camera.lookat, camera.distance = FOCUS, DISTANCE
        camera.azimuth, camera.elevation = VIEWS[view]
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, everything, scene)
        scene.flags[SEGMENTATION] = segmented
        viewport, pixels = mujoco.MjrRect(0, 0, SIZE, SIZE), np.empty((SIZE, SIZE, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(viewport, scene, self._context)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return np.flipud(pixels).copy()

    def handle_mask(self, view: str, state: np.ndarray) -> np.ndarray:
        numbers = self.picture(view, state, segmented=True)[..., 0]
        parts = np.flatnonzero(self._model.geom_bodyid == self._model.body("latch").id)
        shapes = self._scene.geoms[: self._scene.ngeom]
        geom = mujoco.mjtObj.mjOBJ_GEOM
        return np.isin(
            numbers, [s.segid + 1 for s in shapes if s.objtype == geom and s.objid in parts]
        )
