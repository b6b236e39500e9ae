"""The twin's pictures, and its true object masks. Drawn through EGL, so no screen is needed."""

import contextlib
import importlib
import os
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import DEMONSTRATOR
from skillweave_sim.twin import Twin

IMAGE_SIZE = 128
MAX_SHAPES = 250  # so that a shape's number fits in the red channel
SEGMENTATION = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]


class Cameras:
    """Renders the robot file's cameras as squares. It serves one thread, and needs closing."""

    def __init__(self, twin: Twin) -> None:
        model = twin.model
        available = [model.camera(index).name for index in range(model.ncam)]
        if not set(twin.robot.cameras) <= set(available):
            raise SkillWeaveError(
                f"The twin has the cameras {available}, but the robot file names "
                f"{list(twin.robot.cameras)}. Rename them there."
            )
        self._twin = twin
        self._gl = _open_gl(IMAGE_SIZE)
        model.vis.global_.offwidth = model.vis.global_.offheight = IMAGE_SIZE
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, MAX_SHAPES)
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

        self.images()
        self._body_of_red = np.full(256, -1)
        for shape in self._scene.geoms[: self._scene.ngeom]:
            if shape.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                self._body_of_red[shape.segid + 1] = model.geom_bodyid[shape.objid]

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def images(self) -> dict[str, Pixels]:
        """RGB (height, width, 3) by camera."""
        return {name: self.image(name) for name in self._twin.robot.cameras}

    def image(self, camera: str) -> Pixels:
        return self._render(camera, segmented=False)

    def masks(self, objects: Sequence[str]) -> dict[str, Pixels]:
        """By camera, (objects, height, width): 255 where the object is visible and 0 elsewhere.

        An object includes the bodies that hang from it, such as a lid.
        """
        mask_of_red = np.array([self._reds_of(name) for name in objects], np.uint8) * 255
        return {
            name: mask_of_red.take(self._render(name, segmented=True)[..., 0], axis=1)
            for name in self._twin.robot.cameras
        }

    def _reds_of(self, name: str) -> np.ndarray:
        if name == DEMONSTRATOR:  # drawn after all the model's own shapes
            return np.arange(256) > int(np.flatnonzero(self._body_of_red >= 0).max())
        model = self._twin.model
        bodies = [model.body(name).id]
        # MuJoCo numbers every body after its parent.
        for body in range(bodies[0] + 1, model.nbody):
            if model.body_parentid[body] in bodies:
                bodies.append(body)
        return np.isin(self._body_of_red, bodies)

    def _render(self, camera: str, segmented: bool) -> Pixels:
        model, data, scene = self._twin.model, self._twin.data, self._scene
        self._camera.fixedcamid = model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, everything, scene)
        if self._twin.teacher is not None:
            self._twin.teacher.draw(scene, data)
        scene.flags[SEGMENTATION] = segmented
        viewport = mujoco.MjrRect(0, 0, IMAGE_SIZE, IMAGE_SIZE)
        bottom_up = np.empty((IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(viewport, scene, self._context)
        mujoco.mjr_readPixels(bottom_up, None, viewport, self._context)
        return bottom_up[::-1].copy()


def _open_gl(size: int) -> Any:
    # Triton, which CUDA builds of torch load late, crashes if Mesa's LLVM came first.
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module("triton")
    # On pictures this small, Mesa's worker threads cost more than they save.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    try:
        context = importlib.import_module("mujoco.egl").GLContext(size, size)
    except (ImportError, AttributeError, RuntimeError) as error:
        raise SkillWeaveError(
            f"The twin cannot draw without EGL ({error}). Install it: "
            "sudo apt-get install libegl1 libgl1-mesa-dri libopengl0; and unset MUJOCO_GL."
        ) from error
    context.make_current()
    return context
