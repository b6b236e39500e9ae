"""An empty plastic jug kettle with a sprung lid, and a tap. Metres, kilograms and radians.

The kettle's frame is at the middle of its bottom, with z up and y from the handle to the spout.
A latch holds the lid shut against its spring until the button on top of the handle is pressed in.
"""

from collections.abc import Callable

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.robot_model import STEEL, Shape

BODIES = ("kettle", "handle", "button", "lid")
RADIUS, HEIGHT, MOUTH_RADIUS = 0.055, 0.18, 0.045
HANDLE = np.array([0, -0.135, 0.1])  # where the hand takes it
HANDLE_HALF_WIDTH, HANDLE_HALF_DEPTH = 0.022, 0.018  # flat enough not to swivel against the palm
BUTTON = np.array([0, -0.092, HEIGHT + 0.008])  # the middle of its face, at rest
BUTTON_TRAVEL, LATCH_TRAVEL = 0.008, 0.003
BUTTON_PRELOAD, BUTTON_STIFFNESS = 0.4, 60.0  # N and N/m
LID_OPEN = 1.4
NOZZLE_HEIGHT = 0.385

STIFF = (0.005, 1)  # solref: MuJoCo's default is too soft for such light parts
RED, DARK_RED, YELLOW = (0.85, 0.15, 0.15, 1), (0.3, 0.04, 0.04, 1), (0.95, 0.8, 0.1, 1)
ORANGE = (0.95, 0.4, 0.15, 1)
RUBBER = {"friction": (0.7, 0.005, 0), "solref": STIFF, "rgba": RED}
SMOOTH_YELLOW = {"friction": (0.3, 0.005, 0), "solref": STIFF, "rgba": YELLOW}


def add_objects(spec: mujoco.MjSpec) -> None:
    add_kettle_and_tap(spec, _add_bridge_and_button)


def add_kettle_and_tap(
    spec: mujoco.MjSpec, add_top: Callable[[mujoco.MjsBody, mujoco.MjsBody], None]
) -> None:
    """`add_top(kettle, handle)` joins the handle's top to the kettle, and adds the button."""
    kettle = _add_kettle(spec)
    add_top(kettle, _add_handle(kettle))
    _add_lid(kettle)
    _add_tap(spec)
    spec.add_equality(
        name="latch",
        type=mujoco.mjtEq.mjEQ_JOINT,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        name1="lid",
        data=[0] * 12,
        solref=STIFF,
    )
    spec.add_exclude(bodyname1="lid", bodyname2="button")


def _add_kettle(spec: mujoco.MjSpec) -> mujoco.MjsBody:
    kettle = spec.worldbody.add_body(name="kettle")
    kettle.add_freejoint(name="kettle")
    plastic = {"friction": (0.3, 0.005, 0), "priority": 1, "solref": STIFF, "rgba": RED}
    kettle.add_geom(
        type=Shape.mjGEOM_CYLINDER,
        fromto=(0, 0, 0, 0, 0, HEIGHT),
        size=(RADIUS, 0, 0),
        mass=0.11,
        **plastic,
    )
    kettle.add_geom(
        type=Shape.mjGEOM_CAPSULE,
        fromto=(0, RADIUS - 0.012, HEIGHT - 0.05, 0, RADIUS + 0.012, HEIGHT - 0.016),
        size=(0.014, 0, 0),
        mass=0.003,
        **plastic,
    )
    # The body is solid, so its mouth is painted on.
    kettle.add_geom(
        type=Shape.mjGEOM_CYLINDER,
        pos=(0, 0, HEIGHT),
        size=(MOUTH_RADIUS, 0.001, 0),
        mass=0,
        contype=0,
        conaffinity=0,
        rgba=DARK_RED,
    )
    return kettle


def _add_handle(kettle: mujoco.MjsBody) -> mujoco.MjsBody:
    handle = kettle.add_body(name="handle")
    handle.add_geom(
        type=Shape.mjGEOM_BOX,
        pos=(0, HANDLE[1], 0.093),
        size=(HANDLE_HALF_WIDTH, HANDLE_HALF_DEPTH, 0.073),
        mass=0.018,
        **RUBBER,
    )
    return handle


def _add_bridge_and_button(kettle: mujoco.MjsBody, handle: mujoco.MjsBody) -> None:
    handle.add_geom(
        type=Shape.mjGEOM_BOX,
        pos=(0, -0.09, HEIGHT - 0.008),
        size=(0.012, 0.045, 0.006),
        mass=0.007,
        **RUBBER,
    )
    add_sprung_button(kettle, BUTTON).add_geom(
        type=Shape.mjGEOM_BOX,
        pos=(0, 0, -0.006),
        size=(0.022, 0.025, 0.006),
        mass=0.002,
        **SMOOTH_YELLOW,
    )


def add_sprung_button(kettle: mujoco.MjsBody, face: Floats) -> mujoco.MjsBody:
    """The button's body, as yet without a shape. `face` is the middle of its face, at rest."""
    button = kettle.add_body(name="button", pos=face)
    button.add_joint(
        name="button",
        type=mujoco.mjtJoint.mjJNT_SLIDE,
        axis=(0, 0, -1),
        range=(0, BUTTON_TRAVEL),
        stiffness=BUTTON_STIFFNESS,
        springref=-BUTTON_PRELOAD / BUTTON_STIFFNESS,
        damping=1.0,
        armature=0.01,
        solref_limit=STIFF,
    )
    return button


def _add_lid(kettle: mujoco.MjsBody) -> None:
    lid = kettle.add_body(name="lid", pos=(0, -MOUTH_RADIUS, HEIGHT + 0.004))
    lid.add_joint(
        name="lid",
        axis=(1, 0, 0),
        range=(0, LID_OPEN),
        stiffness=0.008,
        springref=LID_OPEN + 0.6,
        damping=0.0015,
    )
    lid.add_geom(
        type=Shape.mjGEOM_CYLINDER,
        pos=(0, MOUTH_RADIUS, 0),
        size=(MOUTH_RADIUS + 0.002, 0.004, 0),
        mass=0.01,
        friction=(0.3, 0.005, 0),
        rgba=ORANGE,
    )


def _add_tap(spec: mujoco.MjSpec) -> None:
    """Its frame is on the table, straight below the nozzle."""
    tap = spec.worldbody.add_body(name="tap", mocap=True)
    post, top, radius = 0.14, NOZZLE_HEIGHT + 0.04, 0.012
    for pipe in (
        (0, post, 0, 0, post, top),
        (0, post, top, 0, 0, top),
        (0, 0, top, 0, 0, NOZZLE_HEIGHT + radius),
    ):
        tap.add_geom(type=Shape.mjGEOM_CAPSULE, fromto=pipe, size=(radius, 0, 0), rgba=STEEL)
    tap.add_geom(type=Shape.mjGEOM_CYLINDER, pos=(0, post, 0.02), size=(0.028, 0.02, 0), rgba=STEEL)
