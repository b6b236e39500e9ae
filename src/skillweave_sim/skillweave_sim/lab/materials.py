"""Friction and mass that are never quite the same twice."""

import mujoco
import numpy as np

from skillweave_core.robot import Robot

SPREAD = (0.75, 1.25)  # as factors on the scene's own figures


class Materials:
    """Varies the friction of contacts and of the objects' joints, and the loose objects' mass."""

    def __init__(self, model: mujoco.MjModel, robot: Robot) -> None:
        self._model = model
        self._scratch = mujoco.MjData(model)
        self._friction = model.geom_friction.copy()
        self._joint_friction = model.dof_frictionloss.copy()
        self._mass, self._inertia = model.body_mass.copy(), model.body_inertia.copy()
        self._of_objects = model.body_rootid[model.dof_bodyid] != model.body(robot.base_link).id
        self._loose = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]

    def vary(self, rng: np.random.Generator) -> None:
        model = self._model
        # A contact takes the greater of its two shapes' frictions, so all must change together.
        model.geom_friction[:] = self._friction * rng.uniform(*SPREAD)
        stiffer = np.where(self._of_objects, rng.uniform(*SPREAD), 1)
        model.dof_frictionloss[:] = self._joint_friction * stiffer
        heavier = np.ones(model.nbody)
        for body in self._loose:
            heavier[model.body_rootid == body] = rng.uniform(*SPREAD)
        model.body_mass[:] = self._mass * heavier
        model.body_inertia[:] = self._inertia * heavier[:, None]
        extent = model.stat.extent  # it sets the cameras' clipping, and would be computed afresh
        mujoco.mj_setConst(model, self._scratch)
        model.stat.extent = extent
