"""How the lab's people do each part of the nut task. Metres, radians and seconds."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.lab.people import Person
from skillweave_sim.scenes.nut.demonstrators import TUG, pinch, upright
from skillweave_sim.scenes.nut.lab import NutLabScene
from skillweave_sim.scenes.nut.objects import THREAD_TOP
from skillweave_sim.scenes.nut.poses import CARRY_HEIGHT, CLOSE, OPEN, SWING

HOVER = (0.035, 0.052)  # above the nut's centre, where a reach is aimed
OVERHEAD = (0.09, 0.12)  # the same, for those who first go over the nut and then down

SHORT_STROKES, LONG_STROKES = (1.3, 1.55), (1.7, 2.0)  # in units of SWING, to each side
MISS_CHANCE, MISS = 0.06, (0.01, 0.014)  # of a pinch that lands to one side of the nut
OFF_CENTRE = 0.008  # a pinch that is further to the side is taken again
LONGEST_PINCH_S = 2.5

DROPPING, LOWERING = (0.07, 0.1), (0.04, 0.05)  # heights of the pinch point at the release
RIM_CLEARED = 0.1  # height of the pinch point
LOOSENED = OPEN + 0.9 * CLOSE.sum(axis=0)  # frees the nut, and fits in the container


def reach(scene: NutLabScene, person: Person) -> Iterator[Floats]:
    """Go straight for the nut, or over it and then down."""
    rng = person.rng
    yaw = (0, 0, 0, 0, 0, rng.normal(0, 0.06))
    goal = upright(scene.nut, up=rng.uniform(*HOVER)) + yaw
    if rng.random() < 0.5:
        overhead = upright(scene.nut, up=rng.uniform(*OVERHEAD)) + yaw
        yield from person.home_in(overhead, OPEN, speed=0.22, tolerance=0.02, clearance=0.03)
    yield from person.home_in(goal, OPEN, speed=0.2, tolerance=0.006, clearance=0.04)
    yield from person.end_loosely(position=0.005, tilt=0.04, fingers=0.05)


def unscrew(scene: NutLabScene, person: Person) -> Iterator[Floats]:
    """Roll the nut between finger and thumb, in long or short strokes, until a tug lifts it."""
    rng = person.rng
    lengths = LONG_STROKES if rng.random() < 0.6 else SHORT_STROKES
    swing = SWING.sum(axis=0)
    wound = OPEN - rng.uniform(*lengths) * swing
    yield from person.home_in(upright(scene.nut), wound, speed=0.1, tolerance=0.008, clearance=0.03)
    while True:
        yield from _take_hold(scene, person, wound)
        stroke = rng.uniform(*lengths) * swing
        yield from person.move(0.26 * lengths[1], fingers=person.fingers + OPEN - wound + stroke)
        height = scene.nut[2]
        yield from person.move(0.45, pose=person.pose + upright(np.zeros(3), up=TUG))
        if scene.nut[2] > height + TUG / 2:
            break
        if scene.nut[2] < THREAD_TOP:
            return  # it has fallen off the bolt
        # Letting go unsettles the hand, which then has to find the nut again.
        jolt = upright(rng.normal(0, (0.004, 0.005, 0.002)))
        yield from person.move(0.25, person.pose + jolt, OPEN + stroke)
        wound = OPEN - rng.uniform(*lengths) * swing
    lifted = upright(np.append(person.pose[:2], rng.normal(CARRY_HEIGHT, 0.005)))
    yield from person.move(0.8, lifted, person.fingers - rng.uniform(0.8, 1.1) * stroke)
    yield from person.end_loosely(position=np.array([0.012, 0.012, 0.006]), tilt=0.05)


def _take_hold(scene: NutLabScene, person: Person, wound: Floats) -> Iterator[Floats]:
    """Pinch the nut with the fingers wound back, and again if the hand is seen to be beside it."""
    rng = person.rng
    miss: float = rng.choice((-1, 1)) * rng.uniform(*MISS) * person.chance(MISS_CHANCE)
    while True:
        aim = scene.nut + rng.normal((0, miss, 0), 0.0015)
        yield from person.move(0.4, upright(aim), wound)
        yield from islice(pinch(scene, person), round(LONGEST_PINCH_S / person.period))
        if abs(scene.grip.pose(scene.joints)[1] - scene.nut[1]) < OFF_CENTRE:
            return
        miss = 0.0
        yield from person.move(0.25, fingers=wound)


def place(scene: NutLabScene, person: Person) -> Iterator[Floats]:
    """Drop the nut from above the container, or lower it in and let go there."""
    rng = person.rng
    spot = scene.container + np.append(rng.normal(0, 0.005, 2), 0)
    is_lowering = rng.random() < 0.5
    release = upright(spot, up=rng.uniform(*(LOWERING if is_lowering else DROPPING)))
    over = upright(spot, up=RIM_CLEARED) if is_lowering else release
    clearance = CARRY_HEIGHT - over[2]
    yield from person.home_in(over, person.fingers, 0.22, tolerance=0.012, clearance=clearance)
    if is_lowering:
        yield from person.move(0.6, release)
    yield from person.move(0.4, release, LOOSENED if is_lowering else OPEN)
    # The fingers trail their commands.
    while scene.touching("nut", scene.robot.mount.link):
        yield from person.move(0.2, fingers=person.fingers - 0.3 * CLOSE.sum(axis=0))
    yield from person.move(0.6, upright(spot, up=rng.uniform(0.12, 0.16)), OPEN)
    yield from person.end_loosely(position=0.012, tilt=0.06, fingers=0.06)


class ScriptedNutLabScene(NutLabScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {
            "reach": (reach, 0.004),
            "unscrew": (unscrew, 0.002),
            "place": (place, 0.004),
        }[subtask]
        return script(self, Person(self.robot, self.grip, start, rng, sway))
