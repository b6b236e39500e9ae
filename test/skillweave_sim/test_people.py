import numpy as np
import pytest

from skillweave_core.kinematics import Kinematics
from skillweave_sim.lab.people import LONGEST_OVERSHOOT, Person
from skillweave_sim.operator import Grip

WAY = np.array([0, 0.2, -0.05, 0, 0, 0])


@pytest.fixture(scope="module")
def people(robot):
    grip = Grip(Kinematics(robot), np.zeros(3))

    def draw(count):
        for seed in range(count):
            yield Person(robot, grip, robot.home, np.random.default_rng(seed), sway=0.003)

    return draw


def test_one_take_in_ten_is_poor_and_those_are_slower_with_more_mishaps(people):
    everyone = list(people(200))
    poor = np.array([person.is_poor for person in everyone])
    paces = np.array([person.usual_pace for person in everyone])
    mishaps = np.array([np.mean([person.chance(0.1) for _ in range(50)]) for person in everyone])
    assert 0.05 < poor.mean() < 0.16
    assert paces[poor].mean() < 0.85 * paces[~poor].mean()
    assert mishaps[poor].mean() > 2 * mishaps[~poor].mean()


def test_a_stroke_may_hesitate_or_overshoot_level_but_ends_on_its_goal(people):
    overshoots, hesitated = [], []
    for person in people(12):
        goal, fingers = person.pose + WAY, person.fingers + 0.3
        ticks = [(person.pose - goal, person.pace) for _ in person.move(1, goal, fingers)]
        errors, paces = map(np.array, zip(*ticks, strict=True))
        np.testing.assert_allclose([*errors[-1], *(person.fingers - fingers)], 0, atol=1e-9)
        assert errors[:, 2].min() > -1e-9
        overshoots.append(errors[:, 1].max())
        hesitated.append(paces.min() < 0.1)
    assert min(overshoots) < 1e-9 and 0.005 < max(overshoots) < LONGEST_OVERSHOOT + 1e-9
    assert any(hesitated) and not all(hesitated)


def test_a_poor_take_strays_further_and_still_arrives(people):
    strayed = {False: [], True: []}
    for person, is_poor in zip(people(10), [False, True] * 5, strict=True):
        person.is_poor, goal = is_poor, person.pose + WAY
        ticks = person.home_in(goal, person.fingers, speed=0.2, tolerance=0.005)
        strayed[is_poor].append(max(abs(person.pose[0] - goal[0]) for _ in ticks))
        assert np.linalg.norm((person.pose - goal)[:3]) <= 0.005
    assert np.mean(strayed[True]) > 2 * np.mean(strayed[False])


def test_endings_are_spread_only_as_asked(people):
    drifts = []
    for person in people(12):
        pose, fingers = person.pose, person.fingers
        list(person.end_loosely(position=np.array([0.01, 0.01, 0])))
        drifts.append(person.pose - pose)
        np.testing.assert_array_equal(person.fingers, fingers)
    furthest = np.abs(drifts).max(axis=0)
    assert (furthest[:2] > 0.008).all() and (furthest[:2] < 0.0201).all() and furthest[2] == 0
