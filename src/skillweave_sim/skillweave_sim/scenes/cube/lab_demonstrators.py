"""How the lab's people do each part of the cube task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.lab.people import Person
from skillweave_sim.scenes.cube.demonstrators import APPROACH, levelled, turn_over_and_open
from skillweave_sim.scenes.cube.lab import TOLERANCE, LabCubeScene
from skillweave_sim.scenes.cube.poses import CLOSED, OPEN
from skillweave_sim.scenes.cube.scene import QUARTER_TURN

AIM = (0.003, 0.003, 0.0015)  # standard deviations of where the hand closes
REGRASP_CHANCE = 0.12
HOVER = 0.05
LIFT = 0.07

# A cycle of key poses that turns the cube anticlockwise by about a tenth of a turn, from any yaw,
# and keeps it in the middle of the palm; a row for each digit. CMA-ES found it, scoring candidates
# both when pushed by a demonstrator and when their compliant goals were played by the motors alone.
# The steps are small on purpose: with quarter turns, a blind replay would be right too often.
GAIT = np.array(
    [
        [
            [-0.26, 0.67, 1.78, 1.11],
            [-0.16, 0.98, 1.84, 0.99],
            [0.24, 0.99, 1.76, 0.27],
            [1.47, 1.12, -0.1, 1.66],
        ],
        [
            [0.29, 0.62, 1.82, 0.94],
            [0.09, 0.3, 1.43, 1.11],
            [0.69, 0.86, 1.74, 0.32],
            [1.17, 0.51, 0.54, 1.39],
        ],
        [
            [0.15, -0.05, 1.62, 1.16],
            [-0.26, 0.7, 1.47, 0.49],
            [0.24, 0.6, 1.41, 0.22],
            [0.84, 1.0, -0.15, 1.01],
        ],
    ]
).reshape(-1, len(OPEN))
STROKE_S = 0.62
SHORT_STROKE = 0.85  # as a share of the gait's
LET_GO_CHANCE = 0.04  # after each cycle, of loosening the fingers and taking hold again
COMING_ROUND = np.radians(50)
# How far short of forward people stop, since the opening thumb takes the cube a little further.
BRISK_LEAD, CAREFUL_LEAD = np.radians(8), np.radians(15)
GOOD_ENOUGH = np.radians(16)  # any further short, and they take hold again
# Where the gait keeps the cube, in the palm's frame, and how far from there it loses it.
NEST, OUT_OF_REACH = np.array([-0.03, -0.036, -0.065]), 0.055


def grasp(scene: LabCubeScene, person: Person) -> Iterator[Floats]:
    """Take the cube from above, turn the hand over, and let the cube fall onto the palm.

    Some swoop onto the cube and others line up above it. Some turn the wrist to match the cube,
    and others leave it to the fingers to square it. Some lift it before they turn the hand.
    """
    lines_up, matches_yaw, lifts_first = person.rng.random(3) < (0.4, 0.6, 0.4)

    def aim(up: float = 0) -> Floats:
        point = scene.cube + person.rng.normal(0, AIM) + (0, 0, up)
        yaw = scene.skew * (1 if matches_yaw else 0.4)
        return np.asarray(np.append(point, [0, 0, yaw]) + APPROACH)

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
    return np.asarray(pose + np.array([0, 0, height, 0, 0, 0]))


def rotate(scene: LabCubeScene, person: Person) -> Iterator[Floats]:
    """Repeat the gait until red is forward, then open the hand and look again."""
    is_careful = person.rng.random() < 0.4
    while True:
        yield from person.move(1.0, levelled(person.pose), GAIT[-1])
        yield from _turn(scene, person, is_careful)
        yield from person.move(0.9, fingers=OPEN)
        if not (_can_be_turned(scene) and -QUARTER_TURN < scene.red_bearing < -GOOD_ENOUGH):
            break
    yield from person.end_loosely(position=0.006, tilt=0.02, fingers=0.04)


def _turn(scene: LabCubeScene, person: Person, is_careful: bool) -> Iterator[Floats]:
    """Lead the fingers round the gait, and give up if the cube gets away.

    The brisk break off in the middle of a stroke. The careful shorten their strokes once red is
    coming round, and finish each.
    """
    middle = GAIT.mean(axis=0)
    while _can_be_turned(scene):
        is_near = -COMING_ROUND < scene.red_bearing < 0
        length = SHORT_STROKE if is_careful and is_near else person.rng.uniform(0.95, 1.05)
        for key_pose in GAIT:
            fingers = middle + length * (key_pose - middle) + person.rng.normal(0, 0.015, len(OPEN))
            for intent in person.move(length * STROKE_S, fingers=fingers):
                yield intent
                if not is_careful and -BRISK_LEAD < scene.red_bearing < TOLERANCE:
                    return
            if -CAREFUL_LEAD * is_careful < scene.red_bearing < TOLERANCE:
                return
        if person.chance(LET_GO_CHANCE):
            yield from person.move(0.5, fingers=(GAIT[-1] + OPEN) / 2)
            yield from person.move(0.5, fingers=GAIT[-1])


def _can_be_turned(scene: LabCubeScene) -> bool:
    """Whether the cube is within the fingers' reach, with red to one side."""
    return scene.red_is_sideways and bool(np.linalg.norm(scene.cube_in_palm - NEST) < OUT_OF_REACH)


class ScriptedLabCubeScene(LabCubeScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {"grasp": (grasp, 0.003), "rotate": (rotate, 0.002)}[subtask]
        return script(self, Person(self.robot, self.grip, start, rng, sway))
