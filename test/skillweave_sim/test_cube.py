from contextlib import closing

import numpy as np
import pytest

from skillweave.project import Project
from skillweave_sim.cameras import Cameras
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from twin_play import play, show


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Project.open("cube", tmp_path_factory.mktemp("data")).task


@pytest.fixture(scope="module")
def twin(robot, task):
    return Twin(robot, scene_for(task))


def heading(twin):
    """Of the cube's x axis in the base frame, in radians."""
    axes = twin.data.body("cube").xmat.reshape(3, 3)
    return np.arctan2(axes[1, 0], axes[0, 0])


@pytest.mark.parametrize("name", ["grasp", "rotate"])
def test_a_demonstrator_achieves_what_waiting_does_not(twin, task, name):
    twin.reset(name, np.random.default_rng(0))
    play(twin, [twin.commands] * 60)
    assert not twin.scene.succeeded(name)
    show(twin, task.subtask(name), seed=0)
    assert twin.scene.succeeded(name)


def test_the_cube_is_spread_over_15_cm(twin):
    places = []
    for seed in range(60):
        twin.scene.reset("grasp", np.random.default_rng(seed))
        places.append(twin.scene.cube[:2])
    assert (np.ptp(places, axis=0) > 0.135).all()


def test_the_fingers_turn_the_cube_while_the_wrist_keeps_still(twin, task):
    headings, arm = [], []
    for _ in demonstrate(twin, task.subtask("rotate"), np.random.default_rng(1)):
        headings.append(heading(twin))
        arm.append(twin.joints[twin.robot.arm_slice])
    turn = np.unwrap(headings)[-1] - headings[0]
    assert turn > np.pi / 2
    assert twin.scene.turned == pytest.approx(turn, abs=0.15)
    assert np.ptp(arm, axis=0).max() < 0.25


def test_turning_the_wrist_does_not_count(twin):
    twin.reset("rotate", np.random.default_rng(2))
    start, headings = twin.commands, []
    for command in np.linspace(start, start + 1.8 * np.eye(len(start))[6], 60):
        play(twin, [command])
        headings.append(heading(twin))
    assert np.ptp(np.unwrap(headings)) > np.pi / 2
    assert twin.scene.rests_in_hand
    assert not twin.scene.succeeded("rotate")


def test_kinesthetic_labels_alone_rotate_the_cube_that_a_grasp_leaves(twin, task):
    hand = twin.robot.hand_slice
    labels = show(twin, task.subtask("rotate"), seed=3)[:, hand]
    arm = show(twin, task.subtask("grasp"), seed=3)[-1, twin.robot.arm_slice]
    assert not twin.scene.succeeded("rotate")
    play(twin, [np.append(arm, fingers) for fingers in labels])
    assert twin.scene.succeeded("rotate")


def test_a_cube_that_has_been_on_the_table_again_stays_dropped(twin):
    twin.reset("rotate", np.random.default_rng(4))
    assert twin.scene.succeeded("grasp")
    in_hand = twin.snapshot()
    twin.data.joint("cube").qpos[:3] = (0.3, -0.3, 0.03)
    play(twin, [twin.commands] * 3)
    twin.restore(in_hand)
    play(twin, [twin.commands] * 10)
    assert twin.scene.rests_in_hand
    assert not twin.scene.succeeded("grasp")


def test_both_cameras_see_the_cube_change_colour(twin, task):
    def redness():
        images, masks = cameras.images(), cameras.masks(["cube"])
        colours = [images[name][masks[name][0] > 0].mean(axis=0) for name in images]
        return np.array([red - green for red, green, _ in colours])

    with closing(Cameras(twin)) as cameras:
        twin.reset("rotate", np.random.default_rng(5))
        before = redness()
        show(twin, task.subtask("rotate"), seed=5)
        twin.teacher = None
        assert (before - redness() > 40).all()
