"""Aiming the thumb: the angles that put its pad on a point."""

import mujoco
import numpy as np
from scipy.optimize import least_squares

from skillweave_core.arrays import Floats
from skillweave_sim.robot_model import FINGERTIP_RADIUS
from skillweave_sim.scene import Scene
from skillweave_sim.scenes.kettle.poses import THUMB

POSTURE_WEIGHT = 0.002  # m/rad, so that the posture only chooses among ways to reach the point
LIMIT_MARGIN = 0.03  # rad
MAX_SWING = 0.2  # rad, of the first joint; any further and the thumb's base shoves the handle


class Thumb:
    """Its pad is the middle of the thumb's rounded end. Points are in the base frame, in metres."""

    def __init__(self, scene: Scene) -> None:
        robot, self._model = scene.robot, scene.model
        self._live, self._trial = scene.data, mujoco.MjData(scene.model)
        joints = robot.hand.joints[THUMB]
        self._angles = [self._model.joint(joint.name).qposadr[0] for joint in joints]
        lower, upper = np.transpose([joint.range for joint in joints])
        upper[0] = MAX_SWING + LIMIT_MARGIN
        self._bounds = lower + LIMIT_MARGIN, upper - LIMIT_MARGIN
        finger = robot.hand.fingers[-1]
        self._link, self._pad = finger.link, np.add(finger.tip, (0, FINGERTIP_RADIUS, 0))

    def angles_for(self, point: Floats, posture: Floats) -> Floats:
        """The four angles, nearest to `posture`, that bring the pad closest to `point`."""
        self._trial.qpos[:] = self._live.qpos

        def errors(angles: Floats) -> Floats:
            self._trial.qpos[self._angles] = angles
            mujoco.mj_kinematics(self._model, self._trial)
            link = self._trial.body(self._link)
            pad = link.xpos + link.xmat.reshape(3, 3) @ self._pad
            return np.append(pad - point, POSTURE_WEIGHT * (angles - posture))

        first = np.clip(posture, *self._bounds)
        return np.asarray(least_squares(errors, first, bounds=self._bounds, ftol=1e-3).x)
