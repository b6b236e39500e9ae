"""MuJoCo's renderer, through EGL, so no screen is needed."""

import contextlib
import importlib
import os
import weakref
from typing import Any

import mujoco

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_sim.teacher import Teacher

MAX_SHAPES = 250  # so that a shape's number fits in the red channel
SEGMENTATION = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]


class Renderer:
    """Draws the poses in `data`, and any `teacher`, at up to `size` pixels each way."""

    def __init__(self, model: mujoco.MjModel, size: int) -> None:
        self.data = mujoco.MjData(model)
        self.teacher: Teacher | None = None
        self.scene = mujoco.MjvScene(model, MAX_SHAPES)
        self._model = model
        self._gl = _open_gl(size)
        model.vis.global_.offwidth = model.vis.global_.offheight = size
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        # Left to the garbage collector, MuJoCo would free the shapes of whichever is current.
        self.close = weakref.finalize(self, _free, self._gl, self._context)

    def compose(self, camera: int, options: mujoco.MjvOption | None = None) -> None:
        """Fill `scene` with the shapes, as this camera of the model sees them."""
        self._camera.fixedcamid = camera
        everything, options = mujoco.mjtCatBit.mjCAT_ALL, options or self._options
        mujoco.mjv_updateScene(
            self._model, self.data, options, None, self._camera, everything, self.scene
        )
        if self.teacher is not None:
            self.teacher.draw(self.scene, self.data)

    def draw(self, colour: Pixels | None, depth: Any = None, segmented: bool = False) -> None:
        """Draw `scene` into either array or both, bottom row first. `depth` is of float32."""
        height, width = (depth if colour is None else colour).shape[:2]
        viewport = mujoco.MjrRect(0, 0, width, height)
        # Where only depth is wanted, that saves the lighting.
        self.scene.flags[SEGMENTATION] = segmented or colour is None
        self._gl.make_current()
        mujoco.mjr_render(viewport, self.scene, self._context)
        mujoco.mjr_readPixels(colour, depth, viewport, self._context)

    def reload_texture(self, name: str) -> None:
        self._gl.make_current()
        mujoco.mjr_uploadTexture(self._model, self._context, self._model.texture(name).id)


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    with gl.as_current():
        context.free()
    gl.free()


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
