"""The lab's kettle, with a small button somewhere on a deck above the handle. Metres."""

import mujoco
import numpy as np

from skillweave_sim.robot_model import Shape
from skillweave_sim.scenes.kettle import objects as parts

DECK_HEIGHT = 0.168  # of its upper face
DECK_HALF_THICKNESS = 0.002
# Centres and half sizes of the deck, which juts out on the thumb's side, and its link to the rim.
PLATES = (((-0.019, -0.0985), (0.049, 0.0285)), ((0, -0.061), (0.012, 0.009)))
BUTTON_RADIUS = 0.005
BUTTON_HEIGHT = parts.LATCH_TRAVEL + 0.0003  # above the deck, which stops a thumb that misses
# The button's place in the kettle's frame. These are joints so that the true state records it.
BUTTON_PLACE_JOINTS = {"button_x": (1, 0, 0), "button_y": (0, 1, 0)}


def add_objects(spec: mujoco.MjSpec) -> None:
    parts.add_kettle_and_tap(spec, _add_deck_and_button)


def _add_deck_and_button(kettle: mujoco.MjsBody, handle: mujoco.MjsBody) -> None:
    for centre, half_sizes in PLATES:
        handle.add_geom(
            type=Shape.mjGEOM_BOX,
            pos=(*centre, DECK_HEIGHT - DECK_HALF_THICKNESS),
            size=(*half_sizes, DECK_HALF_THICKNESS),
            mass=0.0035,
            **parts.RUBBER,
        )
    button = parts.add_sprung_button(kettle, np.array([0, 0, DECK_HEIGHT + BUTTON_HEIGHT]))
    for name, axis in BUTTON_PLACE_JOINTS.items():
        # So sluggish that a thumb cannot move them by a tenth of a millimetre in a minute.
        button.add_joint(
            name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, armature=5, damping=1e7
        )
    button.add_geom(
        type=Shape.mjGEOM_CYLINDER,
        fromto=(0, 0, -BUTTON_HEIGHT, 0, 0, 0),
        size=(BUTTON_RADIUS, 0, 0),
        mass=0.002,
        **parts.SMOOTH_YELLOW,
    )
