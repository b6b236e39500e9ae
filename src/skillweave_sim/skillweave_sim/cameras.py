"""The twin's pictures, and its true object masks."""

from collections.abc import Sequence
from functools import cache

import cv2
import mujoco
import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import DEMONSTRATOR
from skillweave_sim.lab import sensor
from skillweave_sim.lab.room import BACKDROP, BACKDROP_GROUP
from skillweave_sim.lab.shadows import MAP_SIZE, Shadows
from skillweave_sim.renderer import Renderer
from skillweave_sim.twin import Twin

IMAGE_SIZE = 128  # outside the lab


class Cameras:
    """Renders the robot file's cameras. It serves one thread, and needs closing.

    Pictures and masks are of the moment `twin.pictured`, which in the lab is a little past.
    `shape` is that of a picture.
    """

    def __init__(self, twin: Twin) -> None:
        model = twin.model
        available = [model.camera(index).name for index in range(model.ncam)]
        if not set(twin.robot.cameras) <= set(available):
            raise SkillWeaveError(
                f"The twin has the cameras {available}, but the robot file names "
                f"{list(twin.robot.cameras)}. Rename them there."
            )
        self._twin = twin
        self.shape = (sensor.HEIGHT, sensor.WIDTH, 3) if twin.lab else (IMAGE_SIZE, IMAGE_SIZE, 3)
        self._renderer = Renderer(model, MAP_SIZE if twin.lab else IMAGE_SIZE)
        self._shadows = Shadows(model, self._renderer)
        self._shadows_of: object = None
        self._backdrop_of: int | None = None
        self._foreground = mujoco.MjvOption()
        self._foreground.geomgroup[BACKDROP_GROUP] = twin.lab is None
        self._mask_of_red = cache(self._mask_table)

        self._show(twin.pictured)
        self._renderer.compose(0, self._foreground)
        scene, self._body_of_red = self._renderer.scene, np.full(256, -1)
        for shape in scene.geoms[: scene.ngeom]:
            if shape.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                self._body_of_red[shape.segid + 1] = model.geom_bodyid[shape.objid]
        self.images()  # the first ones are slow

    def close(self) -> None:
        self._renderer.close()

    def images(self) -> dict[str, Pixels]:
        """RGB (height, width, 3) by camera."""
        return {name: self.image(name) for name in self._twin.robot.cameras}

    def image(self, camera: str, moment: Floats | None = None) -> Pixels:
        """`moment` is an earlier value of `twin.pictured`."""
        if self._twin.lab is not None:
            return np.asarray(cv2.imdecode(self.jpeg(camera, moment), cv2.IMREAD_COLOR_RGB))
        self._show(self._twin.pictured if moment is None else moment)
        return self._view(camera)[::-1].copy()

    def jpeg(self, camera: str, moment: Floats | None = None) -> Pixels:
        """A picture as a camera of the lab sends it."""
        twin, lab = self._twin, self._twin.lab
        if lab is None:
            raise SkillWeaveError("Only the lab's cameras compress. Ask for `image` instead.")
        moment = twin.pictured if moment is None else moment
        self._show(moment)
        take, time = lab.take_and_time(moment)
        if lab.is_shaken and take != self._backdrop_of:
            self._renderer.reload_texture(BACKDROP)
            self._backdrop_of = take
        if (casters := (moment.tobytes(), twin.teacher)) != self._shadows_of:
            self._shadows.cast()
            self._shadows_of = casters
        depth = np.empty(self.shape[:2], np.float32)
        view = self._shadows.shade(self._view(camera, depth), depth)
        return lab.sensors[camera].jpeg(view[::-1].copy(), time)

    def masks(self, objects: Sequence[str]) -> dict[str, Pixels]:
        """By camera, (objects, height, width): 255 where the object is visible and 0 elsewhere.

        An object includes the bodies that hang from it, such as a lid.
        """
        self._show(self._twin.pictured)
        mask_of_red = self._mask_of_red(tuple(objects))
        return {
            name: mask_of_red.take(self._view(name, segmented=True)[::-1, :, 0], axis=1)
            for name in self._twin.robot.cameras
        }

    def _mask_table(self, objects: tuple[str, ...]) -> Pixels:
        return np.array([self._reds_of(name) for name in objects], np.uint8) * np.uint8(255)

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

    def _show(self, moment: Floats) -> None:
        self._twin.pose(self._renderer.data, moment)
        self._renderer.teacher = self._twin.teacher

    def _view(self, camera: str, depth: Floats | None = None, segmented: bool = False) -> Pixels:
        """Bottom row first."""
        view = np.empty(self.shape, np.uint8)
        shapes = self._foreground if segmented else None
        self._renderer.compose(self._twin.model.camera(camera).id, shapes)
        self._renderer.draw(view, depth, segmented)
        return view
