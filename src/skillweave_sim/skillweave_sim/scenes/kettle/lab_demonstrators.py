"""How the lab's people do each part of the kettle task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.lab.people import Person
from skillweave_sim.robot_model import FINGERTIP_RADIUS
from skillweave_sim.scenes.kettle.demonstrators import FINGERS, STANDOFF
from skillweave_sim.scenes.kettle.lab import KettleLabScene
from skillweave_sim.scenes.kettle.poses import (
    GRASP,
    OPEN,
    RELEASED,
    THUMB,
    THUMB_FOLDED,
    THUMB_UP,
    askew,
    turned,
)
from skillweave_sim.scenes.kettle.thumb import Thumb

UP = np.array([0, 0, 1.0])
GRIP_HEIGHT = (0.002, 0.01)  # above the handle's middle
NEARLY_OPEN = 0.3  # in each joint of the fingers
REGRASP_CHANCE, MISS_CHANCE, SECOND_LANDING_CHANCE = 0.12, 0.12, 0.12

# Of the thumb: the pad meets the button with the last joint bent, or nearly straight.
POSTURES = np.array([(0.1, 1.1, 0.1, 1.3), (-0.2, 1.1, 0.8, 0.5)])
HOVER = (0.018, 0.028)  # from the button to the thumb's skin
PRESS_DEPTH = 0.012  # below the button's face, at which people give up
PRESS_TIME_S = 0.8
AIM_SPREAD, MISSED_BY = 0.0015, (0.011, 0.015)
MAX_PRESSES = 4


def position(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Take the handle, and carry the kettle to the tap."""
    rng = person.rng
    # Some square the hand up to the handle. Others let the closing fingers turn the kettle.
    yaw = scene.yaw * (1 if rng.random() < 0.6 else 0.5) + rng.normal(0, 0.03)
    offset = np.append(rng.normal((0, 0.002), 0.002), rng.uniform(*GRIP_HEIGHT))
    if person.chance(REGRASP_CHANCE):
        yield from _approach(scene, person, offset - rng.uniform(0.012, 0.02) * UP, yaw)
        yield from person.move(0.45, fingers=GRASP)
        yield from _let_go(scene, person)
    yield from _approach(scene, person, offset, yaw)
    yield from person.move(0.5, turned(scene.handle + offset, yaw), GRASP)
    # The fingers trail their commands.
    while not scene.touching("handle", "mf_ds"):
        yield person.intent()
    yield from _carry(scene, person, yaw if rng.random() < 0.5 else rng.normal(0, 0.06))
    yield from person.end_loosely(position=0.005, tilt=0.025, fingers=0.03)


def _approach(
    scene: KettleLabScene, person: Person, offset: Floats, yaw: float
) -> Iterator[Floats]:
    """Go in palm first, but hang back for as long as the hand is out of line with the handle.

    People notice only from close by that they are off to one side, which shows how to correct it.
    """
    across, ahead, _ = askew(turned(UP, yaw)).as_matrix().T
    misjudged = person.rng.uniform(-0.03, 0.03) * across
    noticed_within = person.rng.uniform(0.04, 0.12)

    def next_aim() -> Floats:
        point = scene.handle + offset
        if (point - person.pose[:3]) @ ahead < noticed_within:
            misjudged[:] = 0
        way = point + misjudged - person.pose[:3]
        out_of_line = np.hypot(way @ across, way[2])
        return turned(
            point + misjudged - np.clip(3 * (out_of_line - 0.008), 0, STANDOFF) * ahead, yaw
        )

    aim = next_aim()  # `home_in` follows it as it changes
    while np.linalg.norm(scene.handle + offset - person.pose[:3]) > 0.01:
        for intent in person.home_in(aim, OPEN, speed=0.22, tolerance=0.008):
            yield intent
            aim[:] = next_aim()
        yield person.intent()
        aim[:] = next_aim()


def _let_go(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Open the fingers, and wait until they would no longer hook the handle."""
    yield from person.move(0.45, fingers=np.append(RELEASED[FINGERS], person.fingers[THUMB]))
    while (scene.joints[scene.robot.hand_slice] - OPEN)[FINGERS].max() > NEARLY_OPEN:
        yield person.intent()


def _carry(scene: KettleLabScene, person: Person, yaw: float) -> Iterator[Floats]:
    """Lift first and then go across, or do both at once. Then correct the aim if it is off."""
    rng = person.rng
    height = person.pose[2] + rng.uniform(0.07, 0.1)

    def under_tap(spread: float) -> Floats:
        turn = askew(turned(UP, yaw)) * askew(person.pose).inv()
        point = scene.tap - turn.apply(scene.mouth - scene.grip.pose(scene.joints)[:3])
        return turned(np.append(point[:2] + rng.normal(0, spread, 2), height), yaw)

    if rng.random() < 0.4:
        yield from person.move(0.5, person.pose + np.append(0.06 * UP, np.zeros(3)))
    goal = under_tap(0.01)
    yield from person.move(0.6 + 3 * float(np.linalg.norm((goal - person.pose)[:3])), goal)
    if np.linalg.norm((under_tap(0) - person.pose)[:2]) > 0.014:
        yield from person.move(0.4, under_tap(0.004))


def open_lid(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Guide the thumb alone. The other fingers are not pushed, so they keep their own grip."""
    for intent in _press_until_open(scene, person):
        intent[scene.robot.hand_slice][FINGERS] = scene.joints[scene.robot.hand_slice][FINGERS]
        yield intent


def _press_until_open(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Bring the thumb over the button and push it down. After a miss, try again."""
    rng, thumb, button = person.rng, Thumb(scene), scene.data.body("button")
    posture = POSTURES[rng.integers(len(POSTURES))] + rng.normal(0, 0.05, 4)
    hover = rng.uniform(*HOVER)
    checks_aim = rng.random() < 0.5

    def thumb_at(aside: Floats, height: float) -> Floats:
        offset = button.xmat.reshape(3, 3) @ (*aside, height + FINGERTIP_RADIUS)
        return np.append(person.fingers[FINGERS], thumb.angles_for(button.xpos + offset, posture))

    aside = rng.normal(0, AIM_SPREAD, 2)
    if person.chance(MISS_CHANCE):
        aside[0] = rng.choice((-1, 1)) * rng.uniform(*MISSED_BY)
    if checks_aim:
        roughly = aside + rng.normal(0, 0.005, 2)
        yield from person.move(0.6, fingers=thumb_at(roughly, hover + 0.005))
    for press in range(MAX_PRESSES):
        is_close = checks_aim and press == 0
        yield from person.move(0.35 if is_close else 0.7, fingers=thumb_at(aside, hover))
        yield from _push(scene, person, thumb_at(aside, -PRESS_DEPTH))
        yield from person.move(rng.uniform(0.15, 0.3))
        yield from person.move(0.3, fingers=thumb_at(aside, hover))
        if not scene.latched:
            break
        # Thumb and hand hide the button, so they come right off for another look.
        yield from person.move(0.5, fingers=np.append(person.fingers[FINGERS], THUMB_UP))
        aside = rng.normal(0, AIM_SPREAD, 2)
    yield from person.move(0.5, fingers=np.append(person.fingers[FINGERS], THUMB_FOLDED))
    yield from person.end_loosely(position=0.004, tilt=0.02, fingers=0.06)


def _push(scene: KettleLabScene, person: Person, fingers: Floats) -> Iterator[Floats]:
    """Lead the thumb towards these angles, until the latch clicks or the deck is felt."""
    for intent in person.move(PRESS_TIME_S, fingers=fingers):
        yield intent
        if not scene.latched or scene.touching("handle", "th_ds"):
            return


def place(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Draw the kettle back from the tap, stand it on the table, and take the hand away."""
    rng = person.rng
    yaw = float(askew(person.pose).as_rotvec()[2])
    across, ahead, _ = askew(turned(UP, yaw)).as_matrix().T
    spot = person.pose[:3] - rng.uniform(0.05, 0.11) * ahead + rng.normal(0, 0.012) * across
    just_above = spot - (scene.clearance - rng.uniform(0.012, 0.025)) * UP
    if rng.random() < 0.4:
        yield from person.move(0.55, turned(spot, yaw))
        yield from person.move(0.55, turned(just_above, yaw))
    else:
        yield from person.move(0.9, turned(just_above, yaw))
    yield from _touch_down(scene, person)
    if person.chance(SECOND_LANDING_CHANCE):
        better = person.pose[:3] + (*rng.normal(0, 0.015, 2), 0.02)
        yield from person.move(0.5, turned(better, yaw))
        yield from _touch_down(scene, person)
    yield from _let_go(scene, person)
    away = person.pose[:3] - rng.uniform(0.08, 0.12) * ahead + rng.uniform(0, 0.01) * UP
    yield from person.move(0.7, turned(away, yaw), RELEASED)
    yield from person.end_loosely(position=0.008, tilt=0.04, fingers=0.06)


def _touch_down(scene: KettleLabScene, person: Person) -> Iterator[Floats]:
    """Lower the kettle slowly until it is seen to meet the table, and then a little more."""
    speed = person.rng.uniform(0.04, 0.07)
    while scene.clearance > 0.001:
        person.pose[2] -= speed * person.pace * person.period
        yield person.intent()
    # Otherwise the deck would still rest on the index finger, and be dragged as that opens.
    lower = person.pose - np.append(person.rng.uniform(0.004, 0.009) * UP, np.zeros(3))
    yield from person.move(0.15, lower)


class ScriptedKettleLabScene(KettleLabScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {
            "position": (position, 0.003),
            "open_lid": (open_lid, 0.002),
            "place": (place, 0.002),
        }[subtask]
        return script(self, Person(self.robot, self.grip, start, rng, sway))
