"""How the lab's people do each part of the cube task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.lab.people import Person
from skillweave_sim.scenes.cube.demonstrators import APPROACH, levelled, turn_over_and_open
from skillweave_sim.scenes.cube.lab import LabCubeScene
from skillweave_sim.scenes.cube.poses import CLOSED, OPEN

AIM = (0.003, 0.003, 0.0015)  # standard deviations of where the hand closes
REGRASP_CHANCE = 0.12
HOVER = 0.05
LIFT = 0.07


def grasp(scene: LabCubeScene, person: Person) -> Iterator[Floats]:
    """Take the cube from above, turn the hand over, and let the cube fall onto the palm.

    Some swoop onto the cube and others line up above it. Some turn the wrist to match the cube,
    and others leave it to the fingers to square it. Some lift it before they turn the hand.
    """
    lines_up, matches_yaw, lifts_first = person.rng.random(3) < (0.4, 0.6, 0.4)

    def aim(up: float = 0) -> Floats:
        point = scene.cube + person.rng.normal(0, AIM) + (0, 0, up)
        return np.append(point, [0, 0, scene.skew * (1 if matches_yaw else 0.4)]) + APPROACH

    if lines_up:
        yield from person.home_in(aim(HOVER), OPEN, speed=0.2, tolerance=0.012, clearance=0.04)
    goal = aim()
    yield from person.home_in(goal, OPEN, speed=0.18, tolerance=0.008, clearance=0.09)
    yield from person.move(0.6, goal, CLOSED)
    if person.chance(REGRASP_CHANCE):
        yield from person.move(0.5, _raised(goal, 0.01), OPEN)
        yield from person.move(0.7, aim(), CLOSED)
    if lifts_first:
        yield from person.move(0.6, _raised(person.pose, LIFT))
    yield from turn_over_and_open(person)
    yield from person.end_loosely(position=0.012, tilt=0.04, fingers=0.04)


def _raised(pose: Floats, height: float) -> Floats:
    return pose + np.array([0, 0, height, 0, 0, 0])


def rotate(scene: LabCubeScene, person: Person) -> Iterator[Floats]:
    yield from person.move(0.3, levelled(person.pose))


class ScriptedLabCubeScene(LabCubeScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {"grasp": (grasp, 0.003), "rotate": (rotate, 0.002)}[subtask]
        return script(self, Person(self.robot, self.grip, start, rng, sway))
