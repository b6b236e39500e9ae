"""Forward and inverse kinematics of the robot file's chain, computed by MuJoCo."""

from dataclasses import dataclass

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot

IK_DAMPING = 1e-4  # (m/rad)²; it bounds the joints' motion near a singularity
IK_MAX_STEP = 0.2  # rad, or its like in metres
IK_HOMEWARD_GAIN = 0.2
JOINT_TYPES = {"revolute": mujoco.mjtJoint.mjJNT_HINGE, "prismatic": mujoco.mjtJoint.mjJNT_SLIDE}


@dataclass(frozen=True)
class Pose:
    """A frame in the base frame: position (3,) in metres and rotation matrix (3, 3)."""

    position: Floats
    rotation: Floats

    @property
    def quat(self) -> Floats:
        """The rotation as w, x, y, z."""
        quat = np.empty(4)
        mujoco.mju_mat2Quat(quat, self.rotation.ravel())
        return quat


def least_motion(
    jacobian: Floats,
    change: Floats,
    preferred: Floats,
    bounds: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Inverse kinematics by damped least squares: the joint step that brings `change` about.

    It minimises |jacobian @ step - change|² + IK_DAMPING |step - preferred|², between the lowest
    and highest steps in `bounds`. The first call with bounds is slow, so make it before any loop.
    """
    if bounds is None:
        gram = jacobian @ jacobian.T + IK_DAMPING * np.eye(len(change))
        rest = np.linalg.solve(gram, change - jacobian @ preferred)
        return np.asarray(preferred + jacobian.T @ rest)
    from scipy.optimize import lsq_linear  # slow to import, and most nodes never get here

    (lowest, highest), weight = bounds, np.sqrt(IK_DAMPING)
    step, free = lowest.copy(), lowest < highest  # SciPy takes no locked joint
    rows = np.vstack([jacobian, weight * np.eye(len(step))])
    wanted = np.append(change, weight * preferred) - rows[:, ~free] @ step[~free]
    if free.any():
        step[free] = lsq_linear(rows[:, free], wanted, (lowest[free], highest[free]), "bvls").x
    return step


def chain_spec(robot: Robot) -> mujoco.MjSpec:
    """Links, joints and sites at the tool and fingertips, with no shapes or masses."""
    robot.require_kinematics("This")
    spec = mujoco.MjSpec()
    spec.modelname = robot.name
    spec.compiler.degree = False
    if robot.base_link != spec.worldbody.name:
        spec.worldbody.add_body(name=robot.base_link)
    for place in robot.placements:
        spec.body(place.parent).add_body(name=place.link, pos=place.offset, quat=place.quat)
    for joint, group in robot.moving_joints:
        kind, axis = JOINT_TYPES[joint.type], joint.axis or group.axis
        spec.body(joint.link).add_joint(name=joint.name, type=kind, axis=axis, range=joint.range)
    spec.body(robot.tool_link).add_site(name="tool", group=4)
    for finger in robot.hand.fingers:
        spec.body(finger.link).add_site(name=f"{finger.name}_tip", pos=finger.tip, group=4)
    return spec


class Kinematics:
    """Poses from joint vectors and back. An instance serves one thread."""

    def __init__(self, robot: Robot) -> None:
        spec = chain_spec(robot)
        # MuJoCo compiles no massless link, although kinematics ignores mass.
        spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._addresses = np.array([self._model.joint(n).qposadr[0] for n in robot.joint_names])
        self._mimics = [
            (self._model.joint(each.name).qposadr[0], robot.joint_names.index(each.follows), each)
            for each in robot.hand.mimics
        ]
        self._tool = self._model.site("tool").id
        tips = [self._model.site(f"{finger.name}_tip").id for finger in robot.hand.fingers]
        self._outer = np.array([self._tool, *tips])
        self._arm = robot.arm_slice
        self._max_step = robot.tolerances(arm=IK_MAX_STEP, hand=0)[self._arm]
        self._arm_home = np.array(robot.arm.home)
        self._ranges = robot.ranges

    def tool_pose(self, joints: Floats) -> Pose:
        self._place(joints)
        rotation = self._data.site_xmat[self._tool].reshape(3, 3)
        return Pose(self._data.site_xpos[self._tool].copy(), rotation.copy())

    def outer_points(self, joints: Floats) -> Floats:
        """The tool and the fingertips in the base frame, (1 + fingers, 3) in metres."""
        self._place(joints)
        return np.asarray(self._data.site_xpos[self._outer])

    def jacobian(self, joints: Floats, point: Floats | None = None) -> Floats:
        """The tool's linear and angular velocity in the base frame, per arm joint: (6, arm).

        The linear part is that of `point`, in metres in the tool frame, or else of the origin.
        """
        self._place(joints)
        mujoco.mj_comPos(self._model, self._data)
        full = np.empty((6, self._model.nv))
        mujoco.mj_jacSite(self._model, self._data, full[:3], full[3:], self._tool)
        if point is not None:
            lever = self._data.site_xmat[self._tool].reshape(3, 3) @ point
            full[:3] += np.cross(full[3:].T, lever).T
        return full[:, self._addresses[self._arm]]

    def move_tool(self, joints: Floats, goal: Pose, iterations: int = 2) -> Floats:
        """Step the arm towards a tool pose by damped least squares. The elbow drifts homewards."""
        joints = joints.copy()
        turn = np.empty(3)
        for _ in range(iterations):
            pose = self.tool_pose(joints)
            mujoco.mju_subQuat(turn, goal.quat, pose.quat)
            error = np.concatenate([goal.position - pose.position, pose.rotation @ turn])
            homeward = IK_HOMEWARD_GAIN * (self._arm_home - joints[self._arm])
            step = least_motion(self.jacobian(joints), error, homeward)
            joints[self._arm] += step / (np.abs(step) / self._max_step).max(initial=1)
            joints = np.clip(joints, *self._ranges)
        return joints

    def _place(self, joints: Floats) -> None:
        self._data.qpos[self._addresses] = joints
        for address, leader, mimic in self._mimics:
            self._data.qpos[address] = mimic.multiplier * joints[leader] + mimic.shift
        mujoco.mj_kinematics(self._model, self._data)
