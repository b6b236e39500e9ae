"""How the lab's people do each part of the cube task. Metres, radians and seconds."""

import itertools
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

GAIT = np.array(
    [
        [
            [0.1, 0.18, 0.34, 0.93],
            [-0.26, 1.0, 1.84, 1.03],
            [0.18, 1.0, 1.8, 0.33],
            [1.38, 1.12, -0.19, 1.66],
        ],
        [
            [0.13, -0.2, 0.63, 0.81],
            [0.1, 0.27, 1.52, 1.21],
            [0.75, 0.84, 1.78, 0.24],
            [1.2, 0.48, 0.48, 1.41],
        ],
        [
            [0.08, -0.14, 0.81, 0.7],
            [-0.26, 0.73, 1.45, 0.6],
            [0.16, 0.61, 1.44, 0.13],
            [0.89, 1.01, -0.2, 0.95],
        ],
    ]
).reshape(-1, len(OPEN))
STROKE_S = 0.65
NEAR_ENOUGH = np.radians(8)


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
    yield from person.move(1.0, levelled(person.pose), GAIT[-1])
    for key_pose in itertools.cycle(GAIT):
        for intent in person.move(STROKE_S, fingers=key_pose):
            yield intent
            if -NEAR_ENOUGH < scene.red_bearing < 0.4:
                yield from person.move(1.0, fingers=OPEN)
                yield from person.end_loosely(position=0.006, tilt=0.02, fingers=0.04)
                return


class ScriptedLabCubeScene(LabCubeScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {"grasp": (grasp, 0.003), "rotate": (rotate, 0.002)}[subtask]
        return script(self, Person(self.robot, self.grip, start, rng, sway))
