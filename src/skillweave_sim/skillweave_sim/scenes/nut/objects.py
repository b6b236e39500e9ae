"""A large plastic nut on an upright bolt, and an open container. Metres, kilograms and radians.

The thread is a constraint: the nut is welded to a carrier that rises as it turns. Nothing drives
the carrier; it moves when contact turns the nut. At the end of the thread the weld lets go, and
the nut sits loose on the bolt's plain tip until it is lifted off.
"""

import mujoco
import numpy as np

from skillweave_sim.robot_model import STEEL, Shape

NUT_APOTHEM, NUT_BORE, NUT_HEIGHT, NUT_MASS = 0.022, 0.0115, 0.026, 0.025
PITCH = 0.006
THREAD_TORQUE = 0.006  # N·m to keep the nut turning
THREAD_TOP = 0.07
BOLT_TOP, BOLT_RADIUS = 0.096, 0.009
CONTAINER_HALF_WIDTH, CONTAINER_HEIGHT, WALL = 0.06, 0.045, 0.004

THREAD = 8  # a contact bit that only the nut shares
STIFF = (0.005, 1)  # solref: MuJoCo's default is too soft for so light a part


def add_objects(spec: mujoco.MjSpec) -> None:
    _add_bolt(spec)
    _add_nut(spec)
    _add_container(spec)
    constraint = {"solref": STIFF, "solimp": (0.99, 0.999, 0.001, 0.5, 2)}
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        name1="rise",
        name2="turn",
        data=[0, PITCH / (2 * np.pi), *[0] * 10],
        **constraint,
    )
    spec.add_equality(
        name="threaded",
        type=mujoco.mjtEq.mjEQ_WELD,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1="carrier",
        name2="nut",
        data=[0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 1],  # no offset, no turn, all axes held
        **constraint,
    )


def _add_bolt(spec: mujoco.MjSpec) -> None:
    bolt = spec.worldbody.add_body(name="bolt", mocap=True)
    bolt.add_geom(
        type=Shape.mjGEOM_BOX, pos=(0, 0, 0.008), size=(0.04, 0.04, 0.008), rgba=(0.3, 0.3, 0.33, 1)
    )
    bolt.add_geom(
        type=Shape.mjGEOM_CAPSULE,
        fromto=(0, 0, 0.01, 0, 0, BOLT_TOP - BOLT_RADIUS),
        size=(BOLT_RADIUS, 0, 0),
        friction=(0.2, 0.005, 0),
        priority=1,
        solref=STIFF,
        rgba=STEEL,
    )
    carrier = bolt.add_body(name="carrier", pos=(0, 0, THREAD_TOP + NUT_HEIGHT / 2))
    carrier.add_joint(
        name="turn", axis=(0, 0, 1), frictionloss=THREAD_TORQUE, damping=0.001, armature=1e-4
    )
    carrier.add_joint(name="rise", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 0, 1))
    # The thread's last turn, on which the loose nut rests.
    carrier.add_geom(
        type=Shape.mjGEOM_BOX,
        pos=(0, 0, -NUT_HEIGHT / 2 - 0.0052),
        size=(0.014, 0.014, 0.005),
        mass=0.01,
        contype=THREAD,
        conaffinity=0,
        solref=STIFF,
        group=3,
    )


def _add_nut(spec: mujoco.MjSpec) -> None:
    nut = spec.worldbody.add_body(name="nut")
    nut.add_freejoint(name="nut")
    middle, half_wall = (NUT_APOTHEM + NUT_BORE) / 2, (NUT_APOTHEM - NUT_BORE) / 2
    for angle in np.arange(6) * np.pi / 3:
        nut.add_geom(
            type=Shape.mjGEOM_BOX,
            pos=(middle * np.cos(angle), middle * np.sin(angle), 0),
            euler=(0, 0, angle),
            size=(half_wall, NUT_APOTHEM * np.tan(np.pi / 6), NUT_HEIGHT / 2),
            mass=NUT_MASS / 6,
            conaffinity=1 | THREAD,
            friction=(0.5, 0.005, 0),
            solref=STIFF,
            rgba=(0.95, 0.5, 0.1, 1),
        )


def _add_container(spec: mujoco.MjSpec) -> None:
    container = spec.worldbody.add_body(name="container", mocap=True)
    width, height = CONTAINER_HALF_WIDTH, CONTAINER_HEIGHT / 2
    boxes = [((0.0, 0.0, WALL), (width, width, WALL))]
    for side in (-width, width):
        boxes.append(((side, 0, height), (WALL, width + WALL, height)))
        boxes.append(((0, side, height), (width + WALL, WALL, height)))
    for centre, half_sizes in boxes:
        container.add_geom(
            type=Shape.mjGEOM_BOX, pos=centre, size=half_sizes, rgba=(0.15, 0.4, 0.75, 1)
        )
