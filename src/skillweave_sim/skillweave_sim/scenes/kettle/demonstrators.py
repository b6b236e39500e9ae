"""How a person does each part of the kettle task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.operator import Operator
from skillweave_sim.scenes.kettle.poses import GRASP, HOLD_HEIGHT, OPEN, PRESSED, PRESSING, sideways
from skillweave_sim.scenes.kettle.scene import KettleScene

FINGERS = slice(12)  # without the thumb
PRESS_TIME_S = 0.9
FOLLOW_THROUGH = 0.12  # of the thumb's stroke

STANDOFF = 0.1  # from the handle, at which the open fingers pass it
MAX_MISJUDGED = 0.03  # to either side of the handle
SETTLING = np.array([0.008, 0, 0])  # undoes how far the kettle shifts in the hand as it is lifted


def position(scene: KettleScene, person: Operator) -> Iterator[Floats]:
    """Lay the palm on the handle, close the fingers round it, and lift the kettle to the tap."""
    rng = person.rng
    at_handle = sideways(scene.handle + rng.normal((0, 0.002, 0), 0.002))
    yield from _approach(person, at_handle)
    yield from person.move(0.5, at_handle, GRASP)
    # The fingers trail their commands.
    while not scene.touching("handle", "mf_ds"):
        yield person.intent()
    to_tap = scene.tap - scene.mouth + SETTLING + rng.normal(0, 0.002, 3)
    under_tap = np.append(person.pose[:2] + to_tap[:2], rng.normal(HOLD_HEIGHT, 0.002))
    yield from person.move(1.2, sideways(under_tap))
    yield from person.move(0.3)


def _approach(person: Operator, at_handle: Floats) -> Iterator[Floats]:
    """Go in palm first, but hang back for as long as the hand is out of line with the handle.

    People notice only from close by that they are off to one side, which shows how to correct it.
    """
    misjudged = np.zeros(6)
    misjudged[0] = person.rng.uniform(-MAX_MISJUDGED, MAX_MISJUDGED)
    noticed_within = person.rng.uniform(0.04, 0.12)
    aim = at_handle.copy()  # `home_in` follows it as it changes
    for intent in person.home_in(aim, OPEN, speed=0.2, tolerance=0.008):
        yield intent
        if at_handle[1] - person.pose[1] < noticed_within:
            misjudged[0] = 0
        aim[:] = at_handle + misjudged
        out_of_line = np.linalg.norm((aim - person.pose)[[0, 2]])
        aim[1] -= np.clip(3 * (out_of_line - 0.008), 0, STANDOFF)


def open_lid(scene: KettleScene, person: Operator) -> Iterator[Floats]:
    """Guide the thumb alone. The other fingers are not pushed, so they keep their own grip."""
    for intent in _press(scene, person):
        intent[scene.robot.hand_slice][FINGERS] = scene.joints[scene.robot.hand_slice][FINGERS]
        yield intent


def _press(scene: KettleScene, person: Operator) -> Iterator[Floats]:
    """Bend the thumb until the latch gives, push the button home, and lift it off again."""
    stroke = PRESSING + person.rng.normal(0, 0.03, len(PRESSING)) - person.fingers
    while scene.latched:
        person.fingers = person.fingers + stroke * person.pace * person.period / PRESS_TIME_S
        yield person.intent()
    yield from person.move(0.25, fingers=person.fingers + FOLLOW_THROUGH * stroke)
    # The thumb comes off still bent, so that the end does not look like the start.
    yield from person.move(0.55, fingers=PRESSED + person.rng.normal(0, 0.02, len(PRESSED)))
    yield from person.move(0.25)


def place(scene: KettleScene, person: Operator) -> Iterator[Floats]:
    """Draw the kettle back from the tap and down, open the hand, and take it away."""
    rng = person.rng
    back = rng.normal((0, -0.08), 0.008)
    down = scene.kettle[2] + rng.uniform(0.001, 0.005)
    yield from person.move(1.1, sideways(person.pose[:3] + (*back, -down)), GRASP)
    yield from person.move(0.5, fingers=OPEN)
    away = rng.normal((0, -0.08, 0), 0.003)
    yield from person.move(0.7, sideways(person.pose[:3] + away))
    yield from person.move(0.3)


class ScriptedKettleScene(KettleScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {
            "position": (position, 0.003),
            "open_lid": (open_lid, 0.002),
            "place": (place, 0.002),
        }[subtask]
        return script(self, Operator(self.robot, self.grip, start, rng, sway))
