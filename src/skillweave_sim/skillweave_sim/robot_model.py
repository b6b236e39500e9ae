"""The xArm7 and LEAP Hand in MuJoCo: shapes, masses and servos on the robot file's chain."""

from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot

Shape = mujoco.mjtGeom
MM = 1e-3
JOINT_TYPES = {"revolute": mujoco.mjtJoint.mjJNT_HINGE, "prismatic": mujoco.mjtJoint.mjJNT_SLIDE}

# Contact bits. The robot touches the scene but not itself, since solid shapes stand in for the
# open brackets; only the fingertips also touch each other.
SCENE, ROBOT, FINGERTIP = 1, 2, 4

HAND_TORQUE_LIMIT = 0.2196  # N·m, from the motors at 600 mA
HAND_STIFFNESS = 3.0  # N·m/rad

WHITE, STEEL = (0.92, 0.92, 0.9, 1), (0.55, 0.56, 0.58, 1)
BLACK, RUBBER = (0.13, 0.13, 0.15, 1), (0.8, 0.8, 0.78, 1)

# Mass in kg, centre of mass in mm, and a typical principal inertia in kg·m².
ARM_INERTIA = {
    "link_base": (0.886, (0, 0, 70), 3.4e-3),
    "link1": (2.382, (-0.2, 29.1, -12.3), 5.3e-3),
    "link2": (1.869, (0.2, -128.6, 17.4), 9.4e-3),
    "link3": (1.6383, (46.6, -24.6, -7.7), 2.9e-3),
    "link4": (1.7269, (70.5, -115.8, 12), 6.5e-3),
    "link5": (1.3203, (-0.3, 16, -26), 5e-3),
    "link6": (1.325, (64.7, 32.8, 21.4), 2.2e-3),
    "link7": (0.17, (0, -6.8, -11), 9.3e-5),
}
# Each link is a bent tube: a radius and the points along it, in mm.
ARM_TUBES = {
    "link_base": (58, [(0, 0, 10), (0, 0, 110)]),
    "link1": (47, [(0, 0, -110), (0, 0, 0), (0, 28, 0)]),
    "link2": (46, [(0, 0, 70), (0, -90, 40), (0, -150, 0)]),
    "link3": (42, [(0, 0, -100), (52, -22, 0), (52, 25, 0)]),
    "link4": (42, [(0, 0, 62), (60, -70, 35), (77, -130, 0)]),
    "link5": (39, [(0, 0, -170), (0, 25, -70), (0, 45, 0)]),
    "link6": (36, [(0, 0, 15), (76, 0, 10), (76, 33, 0)]),
}
# Stiffness in N·m/rad, torque limit in N·m and joint damping in N·m·s/rad, from the base outwards.
ARM_SERVOS = [(1500, 50, 10)] * 2 + [(1000, 30, 5)] * 3 + [(800, 20, 2)] * 2
ARM_SERVO_LAG_S = 0.1  # velocity gain over position gain

# Mass in kg, then boxes as centre and half-sizes in mm. The first box carries the mass.
FINGER_BOXES: dict[str, Any] = {
    "bs": (0.044, ((-27, 42, 15), (14, 20, 10)), ((0, 8, 14.5), (10, 13, 17.5))),
    "px": (0.032, ((7.5, -0.2, -11), (17, 13, 11))),
    "md": (0.037, ((7.5, -35, 15), (17, 11, 13)), ((0, -9, 15), (10, 14, 17))),
    "ds": (0.016, ((0, -7.5, 14.5), (10, 12.5, 17.5))),
}
HAND_BOXES: dict[str, Any] = {
    "palm": (
        0.237,
        ((-40, -35, -11.5), (20, 60, 23)),
        ((-80, -58, -11.5), (20, 31, 23)),
        ((-9, -37, -11), (11, 58, 17)),
    ),
    **{f"{f}_{part}": boxes for f in ("if", "mf", "rf") for part, boxes in FINGER_BOXES.items()},
    "th_mp": (0.032, ((-7.5, -0.2, -11), (17, 13, 11))),
    "th_bs": (0.003, ((0, 0, -11), (9, 17, 12))),
    "th_px": (0.038, ((0, 10.5, -14), (10, 20, 12)), ((0, 40.5, -14), (10, 11.5, 17))),
    "th_ds": (0.049, ((0, -8.5, -15), (10, 18, 12))),
}
FINGERTIP_RADIUS = 0.012
FINGERTIP_LENGTH = 0.03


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


def robot_spec(robot: Robot) -> mujoco.MjSpec:
    """The robot alone, with a position servo named after each joint."""
    links = {robot.base_link, *(placement.link for placement in robot.placements)}
    if links != {*ARM_INERTIA, *HAND_BOXES}:
        raise SkillWeaveError(
            f"The twin models the xArm7 with a LEAP Hand, but robot {robot.name} has other links. "
            "Set `robot: xarm7_leap` in the task file."
        )
    across = {place.link: place.offset[1] for place in robot.placements}
    if across["if_bs"] < across["rf_bs"]:
        raise SkillWeaveError(
            f"The twin models the right LEAP Hand, but robot {robot.name} has the left one. "
            "Rehearse with `robot: xarm7_leap` in the task file."
        )
    spec = chain_spec(robot)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    _add_arm(spec, robot)
    _add_hand(spec, robot)
    return spec


def add_servo(
    spec: mujoco.MjSpec, name: str, joint: str, stiffness: float, damping: float, limit: float
) -> mujoco.MjsActuator:
    """A position actuator: N·m/rad, N·m·s/rad and a torque limit in N·m."""
    actuator = spec.add_actuator(
        name=name, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-limit, limit)
    )
    actuator.set_to_position(kp=stiffness, kv=damping)
    return actuator


def _add_shape(body: mujoco.MjsBody, **attributes: Any) -> mujoco.MjsGeom:
    defaults = {"contype": ROBOT, "conaffinity": SCENE, "mass": 0, "friction": (0.3, 0.005, 0)}
    return body.add_geom(**{**defaults, **attributes})


def _add_arm(spec: mujoco.MjSpec, robot: Robot) -> None:
    for link, (mass, centre, inertia) in ARM_INERTIA.items():
        body = spec.body(link)
        body.mass, body.ipos, body.inertia = mass, MM * np.array(centre), [inertia] * 3
        body.explicitinertial = True
    for link, (radius, points) in ARM_TUBES.items():
        for ends in pairwise(points):
            _add_shape(
                spec.body(link),
                type=Shape.mjGEOM_CAPSULE,
                fromto=MM * np.ravel(ends),
                size=(MM * radius, 0, 0),
                rgba=WHITE,
            )
    _add_shape(
        spec.body(robot.tool_link),
        type=Shape.mjGEOM_CYLINDER,
        fromto=(0, 0, -0.028, 0, 0, 0.019),
        size=(0.036, 0, 0),
        rgba=STEEL,
    )
    for name, (stiffness, limit, damping) in zip(robot.arm.names, ARM_SERVOS, strict=True):
        joint = spec.joint(name)
        joint.damping[0], joint.frictionloss, joint.armature = damping, 1, 0.1
        # The arm's controller carries the arm and its payload, within the same torque limit.
        joint.actgravcomp, joint.actfrcrange = True, (-limit, limit)
        add_servo(spec, name, name, stiffness, ARM_SERVO_LAG_S * stiffness, limit)
    for link in [*ARM_INERTIA, robot.mount.link]:
        spec.body(link).gravcomp = 1


def _add_hand(spec: mujoco.MjSpec, robot: Robot) -> None:
    for link, (mass, *boxes) in HAND_BOXES.items():
        for index, (centre, half_sizes) in enumerate(boxes):
            _add_shape(
                spec.body(link),
                type=Shape.mjGEOM_BOX,
                pos=MM * np.array(centre),
                size=MM * np.array(half_sizes),
                mass=mass if index == 0 else 0,
                rgba=BLACK,
            )
    for finger in robot.hand.fingers:
        end = np.add(finger.tip, (0, FINGERTIP_RADIUS, 0))
        start = np.add(finger.tip, (0, FINGERTIP_LENGTH, 0))
        _add_shape(
            spec.body(finger.link),
            name=f"{finger.name}_pad",
            type=Shape.mjGEOM_CAPSULE,
            fromto=(*start, *end),
            size=(FINGERTIP_RADIUS, 0, 0),
            contype=ROBOT | FINGERTIP,
            conaffinity=SCENE | FINGERTIP,
            condim=4,
            friction=(0.7, 0.005, 0),
            rgba=RUBBER,
        )
    for name in robot.hand.names:
        joint = spec.joint(name)
        joint.damping[0], joint.frictionloss, joint.armature = 0.2, 0.02, 0.00149
        add_servo(spec, name, name, HAND_STIFFNESS, 0, HAND_TORQUE_LIMIT)
