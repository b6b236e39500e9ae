"""Forward and inverse kinematics of the robot file's chain."""

import math
from dataclasses import dataclass

import daqp
import numpy as np
from numpy.typing import NDArray
from transforms3d.quaternions import quat2mat

from skillweave_core.arrays import Floats
from skillweave_core.robot import Mimic, Robot

IK_DAMPING = 1e-4  # (m/rad)²; it bounds the joints' motion near a singularity
IK_MAX_STEP = 0.2  # rad, or its like in metres
IK_HOMEWARD_GAIN = 0.2
LEVI_CIVITA = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


@dataclass(frozen=True)
class Pose:
    """A frame in the base frame: position (3,) in metres and rotation matrix (3, 3)."""

    position: Floats
    rotation: Floats

    @property
    def quat(self) -> Floats:
        """The rotation as w, x, y, z."""
        return _quat_of(self.rotation)


def least_motion(
    jacobian: Floats,
    change: Floats,
    preferred: Floats,
    bounds: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Inverse kinematics by damped least squares: the joint step that brings `change` about.

    It minimises |jacobian @ step - change|² + IK_DAMPING |step - preferred|², between the lowest
    and highest steps in `bounds`.
    """
    if bounds is None:
        gram = jacobian @ jacobian.T + IK_DAMPING * np.eye(len(change))
        rest = np.linalg.solve(gram, change - jacobian @ preferred)
        return np.asarray(preferred + jacobian.T @ rest)
    gram = jacobian.T @ jacobian + IK_DAMPING * np.eye(len(preferred))
    slope = -(jacobian.T @ change + IK_DAMPING * preferred)
    lowest, highest = np.array(bounds, float)
    step, *_ = daqp.solve(gram, slope, np.empty((0, len(slope))), highest, lowest, primal_tol=1e-10)
    return np.asarray(np.clip(step, lowest, highest))


class Kinematics:
    """Poses from joint vectors and back."""

    def __init__(self, robot: Robot) -> None:
        robot.require_kinematics("This")
        links = [robot.base_link, *(place.link for place in robot.placements)]
        # A link's transform in its parent is linear in 1, sin(q), cos(q) and q, for its joint's q.
        self._terms = np.zeros((4, len(links), 4, 4))
        self._terms[0] = np.eye(4)
        parents = np.zeros(len(links), int)
        for link, place in enumerate(robot.placements, 1):
            parents[link] = links.index(place.parent)
            self._terms[0, link, :3] = np.column_stack([quat2mat(place.quat), place.offset])
        self._gains, self._shifts = np.zeros((len(robot.joints), len(links))), np.zeros(len(links))
        moved, axes = [], []
        for joint, group in robot.moving_joints:
            link, axis = links.index(str(joint.link)), np.array(joint.axis or group.axis, float)
            moved.append(link)
            axes.append(axis := axis / np.linalg.norm(axis))
            self._terms[:, link] = self._terms[0, link] @ _motion_terms(joint.type, axis)
            if isinstance(joint, Mimic):
                self._gains[robot.joint_names.index(joint.follows), link] = joint.multiplier
                self._shifts[link] = joint.shift
            else:
                self._gains[robot.joint_names.index(joint.name), link] = 1
        # Each round doubles the length of chain that is covered, so that there are only a few.
        self._rounds = []
        while parents.any():
            self._rounds.append(parents)
            parents = parents[parents]

        self._tool, fingers = links.index(robot.tool_link), robot.hand.fingers
        self._outer = np.array([self._tool, *(links.index(finger.link) for finger in fingers)])
        self._tips = np.array([(0, 0, 0, 1), *((*finger.tip, 1) for finger in fingers)])[..., None]
        self._arm = robot.arm_slice
        self._arm_links, self._arm_axes = np.array(moved)[self._arm], np.array(axes)[self._arm]
        self._slides = np.array([[joint.type == "prismatic"] for joint in robot.arm.joints])
        self._moves_tool = np.isin(self._arm_links, _lineage(self._tool, self._rounds))
        self._max_step = robot.tolerances(arm=IK_MAX_STEP, hand=0)[self._arm]
        self._arm_home = np.array(robot.arm.home)
        self._ranges = robot.ranges

    def tool_pose(self, joints: Floats) -> Pose:
        tool = self._transforms(joints)[self._tool]
        return Pose(tool[:3, 3], tool[:3, :3])

    def outer_points(self, joints: Floats) -> Floats:
        """The tool and the fingertips in the base frame, (..., 1 + fingers, 3) in metres."""
        return np.asarray((self._transforms(joints).take(self._outer, -3) @ self._tips)[..., :3, 0])

    def jacobian(self, joints: Floats, point: Floats | None = None) -> Floats:
        """The tool's linear and angular velocity in the base frame, per arm joint: (6, arm).

        The linear part is that of `point`, in metres in the tool frame, or else of the origin.
        """
        links = self._transforms(joints)
        return self._jacobian(links, np.zeros(3) if point is None else point)

    def move_tool(self, joints: Floats, goal: Pose, iterations: int = 2) -> Floats:
        """Step the arm towards a tool pose by damped least squares. The elbow drifts homewards."""
        joints = joints.copy()
        for _ in range(iterations):
            tool = (links := self._transforms(joints))[self._tool, :3]
            turn = _rotation_vector(goal.rotation @ tool[:, :3].T)
            error = np.concatenate([goal.position - tool[:, 3], turn])
            homeward = IK_HOMEWARD_GAIN * (self._arm_home - joints[self._arm])
            step = least_motion(self._jacobian(links, np.zeros(3)), error, homeward)
            joints[self._arm] += step / (np.abs(step) / self._max_step).max(initial=1)
            joints = np.clip(joints, *self._ranges)
        return joints

    def _transforms(self, joints: Floats) -> Floats:
        """Of every link in the base frame, (..., links, 4, 4), for joints (..., joints)."""
        q = (joints @ self._gains + self._shifts)[..., None, None]
        fixed, sine, cosine, linear = self._terms
        links = fixed + np.sin(q) * sine + np.cos(q) * cosine + q * linear
        for ancestors in self._rounds:
            links = links.take(ancestors, -3) @ links
        return np.asarray(links)

    def _jacobian(self, links: Floats, point: Floats) -> Floats:
        tool, arm = links[self._tool, :3], links[self._arm_links, :3]
        axes = (arm[..., :3] @ self._arm_axes[..., None])[..., 0]
        levers = tool[:, :3] @ point + tool[:, 3] - arm[..., 3]
        linear = np.where(self._slides, axes, _cross(axes, levers))
        return np.asarray(np.hstack([linear, axes * ~self._slides]).T * self._moves_tool)


def _cross(first: Floats, second: Floats) -> Floats:
    """Of rows (n, 3). NumPy's own takes longer than all the rest of a Jacobian."""
    return np.asarray((first[:, None] @ (second @ LEVI_CIVITA).reshape(-1, 3, 3))[:, 0])


def _lineage(link: int, rounds: list[NDArray[np.int_]]) -> list[int]:
    """A link and all that it hangs from."""
    links = [link]
    for ancestors in rounds:
        links += ancestors[links].tolist()
    return links


def _motion_terms(kind: str, axis: Floats) -> Floats:
    """The factors (4, 4, 4) of 1, sin(q), cos(q) and q in a joint's transform."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if kind == "prismatic":
        terms[3, :3, 3] = axis
    else:
        cross = np.cross(np.eye(3), axis)
        terms[:3, :3, :3] += cross @ cross, cross, -cross @ cross  # Rodrigues' formula
    return terms


def _quat_of(rotation: Floats) -> Floats:
    """Its sign holds steady at a half turn, where a tool that points down is. Libraries' flips."""
    trace, skew = np.trace(rotation), (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    # Four times the quaternion's outer product with itself. Its largest row is the most exact.
    products = np.empty((4, 4))
    products[0] = products[:, 0] = 1 + trace, *skew
    products[1:, 1:] = rotation + rotation.T + (1 - trace) * np.eye(3)
    row = products[products.diagonal().argmax()]
    return np.asarray(row / np.linalg.norm(row))


def _rotation_vector(rotation: Floats) -> Floats:
    quat = _quat_of(rotation)
    half_angle = math.atan2(math.hypot(*quat[1:]), abs(quat[0]))
    return np.asarray(math.copysign(2, quat[0]) * quat[1:] / np.sinc(half_angle / math.pi))
