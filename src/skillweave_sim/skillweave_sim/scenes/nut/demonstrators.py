"""How a person does each part of the nut task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.operator import Operator
from skillweave_sim.scenes.nut.objects import BOLT_TOP, NUT_HEIGHT
from skillweave_sim.scenes.nut.poses import CARRY_HEIGHT, CLOSE, OPEN, SWING
from skillweave_sim.scenes.nut.scene import NutScene

HOVER = 0.04  # above the nut's centre, where a reach ends
TUG = 0.014
DROP_HEIGHT = 0.075
CLOSING_SPEED = 10.0  # units of CLOSE per second


def upright(position: Floats, up: float = 0) -> Floats:
    """The palm-down grip pose `up` metres above a point."""
    return np.array([position[0], position[1], position[2] + up, 0, 0, 0])


def reach(scene: NutScene, person: Operator) -> Iterator[Floats]:
    goal = upright(scene.nut, up=HOVER)
    yield from person.home_in(goal, OPEN, speed=0.2, tolerance=0.004, clearance=0.04)
    yield from person.move(0.4, pose=goal, fingers=OPEN)


def unscrew(scene: NutScene, person: Operator) -> Iterator[Floats]:
    """Wind back, pinch, roll the nut between finger and thumb, and tug to feel if it is free."""
    rng = person.rng
    wound = OPEN - _stroke(rng)
    yield from person.home_in(upright(scene.nut), wound, speed=0.1, tolerance=0.008, clearance=0.03)
    while True:
        yield from person.move(0.4, upright(scene.nut + rng.normal(0, 0.0015, 3)), wound)
        yield from pinch(scene, person)
        stroke = _stroke(rng)
        yield from person.move(0.45, fingers=person.fingers + (OPEN - wound) + stroke)
        height = scene.nut[2]
        yield from person.move(0.45, pose=person.pose + upright(np.zeros(3), up=TUG))
        if scene.nut[2] > height + TUG / 2:
            break
        # Letting go unsettles the hand, which then has to find the nut again.
        jolt = upright(rng.normal(0, (0.004, 0.005, 0.002)))
        yield from person.move(0.25, person.pose + jolt, OPEN + stroke)
        wound = OPEN - _stroke(rng)
    carry = upright(np.append(person.pose[:2], CARRY_HEIGHT))
    yield from person.move(0.9, pose=carry, fingers=person.fingers - stroke)
    yield from person.move(0.4)


def _stroke(rng: np.random.Generator) -> Floats:
    """How far finger and thumb swing apart, to one side of the middle."""
    return np.asarray(rng.uniform(1.5, 1.85) * SWING.sum(axis=0))


def pinch(scene: NutScene, person: Operator) -> Iterator[Floats]:
    """Bring each digit in until it meets the nut, then wait for the hand to grip."""
    closing = np.ones(2, dtype=bool)
    while closing.any():
        step = CLOSING_SPEED * person.pace * person.period
        person.fingers = person.fingers + step * closing @ CLOSE
        yield person.intent()
        closing &= [not scene.touching("nut", link) for link in scene.guided_links]
    yield from person.move(0.15)


def place(scene: NutScene, person: Operator) -> Iterator[Floats]:
    goal = upright(scene.container, up=DROP_HEIGHT)
    clearance = max(CARRY_HEIGHT, BOLT_TOP + 2 * NUT_HEIGHT) - DROP_HEIGHT
    yield from person.home_in(
        goal, person.fingers, speed=0.22, tolerance=0.012, clearance=clearance
    )
    yield from person.move(0.4, pose=goal, fingers=OPEN)
    yield from person.move(0.6, pose=upright(goal, up=0.06))
    yield from person.move(0.3)


class ScriptedNutScene(NutScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {
            "reach": (reach, 0.004),
            "unscrew": (unscrew, 0.002),
            "place": (place, 0.004),
        }[subtask]
        return script(self, Operator(self.robot, self.grip, start, rng, sway))
