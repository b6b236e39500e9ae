from contextlib import closing

import numpy as np
import pytest

from skillweave.project import Project
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.scenes.kettle.objects import LATCH_TRAVEL
from skillweave_sim.scenes.kettle.poses import RELEASED
from skillweave_sim.twin import Twin
from twin_play import play, show


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Project.open("kettle_lab", tmp_path_factory.mktemp("data")).task


@pytest.fixture(scope="module")
def twin(robot, task):
    return Twin(robot, scene_for(task))


def wait(twin, ticks):
    play(twin, [twin.commands] * ticks)


def trip_latch(twin):
    twin.data.joint("button").qpos[0] = 2 * LATCH_TRAVEL
    wait(twin, 20)


def let_go_far_from_the_hand(twin, height, speed=0.0):
    twin.data.joint("kettle").qpos[:] = (0.7, -0.4, height, 1, 0, 0, 0)
    twin.data.joint("kettle").qvel[:] = (0, 0, -speed, 0, 0, 0)
    twin.scene._last_held_at = height
    wait(twin, 20)


def button_place(twin):
    return np.array([twin.data.joint(name).qpos[0] for name in ("button_x", "button_y")])


def test_the_goal_holds_only_once_all_three_people_have_done_their_part(twin, task, monkeypatch):
    twin.reset("position", np.random.default_rng(1))

    def let_go(*_):
        twin.teacher = None
        twin.release_fingers()

    monkeypatch.setattr(twin, "reset", let_go)
    for subtask in task.subtasks:
        assert not twin.scene.succeeded(subtask.name) and not twin.scene.succeeded("place")
        show(twin, subtask, seed=1)
        assert twin.scene.succeeded(subtask.name)


def test_the_motors_alone_repeat_a_press_but_miss_a_button_that_is_elsewhere(twin, task):
    commands = show(twin, task.subtask("open_lid"), seed=9)
    for shift, opens in ((0, True), (-0.025, False)):
        twin.reset("open_lid", np.random.default_rng(9))
        twin.data.joint("button_x").qpos[0] += shift
        before = button_place(twin)
        play(twin, commands)
        assert twin.scene.succeeded("open_lid") == opens
        assert button_place(twin) == pytest.approx(before, abs=1e-4)


def test_the_tap_and_the_button_are_placed_independently_of_the_kettle(twin):
    places = []
    for seed in range(200):
        twin.scene.reset("position", np.random.default_rng(seed))
        places.append([*twin.scene.kettle[:2], *twin.scene.tap[:2], *button_place(twin)])
    assert (np.ptp(places, axis=0) > (0.14, 0.14, 0.14, 0.14, 0.07, 0.035)).all()
    assert np.abs(np.corrcoef(np.transpose(places))[:2, 2:]).max() < 0.25


def test_the_cameras_see_the_tap_and_the_button(twin):
    with closing(Cameras(twin)) as cameras:
        for seed in range(5):
            twin.reset("open_lid", np.random.default_rng(seed))
            masks = cameras.masks(["tap", "button"])
            assert np.count_nonzero(masks["external"][0]) > 200
            assert np.count_nonzero(masks["wrist"][1]) > 25


@pytest.mark.parametrize(("tap_moved_by", "counts"), [(0, True), (0.1, False)])
def test_the_lid_has_to_be_opened_under_the_tap(twin, tap_moved_by, counts):
    twin.reset("open_lid", np.random.default_rng(2))
    twin.scene.tap[0] += tap_moved_by
    trip_latch(twin)
    twin.scene.tap[0] -= tap_moved_by
    assert twin.scene.succeeded("open_lid") == counts
    let_go_far_from_the_hand(twin, height=0)
    assert twin.scene.succeeded("place") == counts


def test_a_lid_opened_on_the_table_does_not_count(twin):
    twin.reset("position", np.random.default_rng(3))
    twin.scene.tap[:2] = twin.scene.kettle[:2]
    trip_latch(twin)
    assert not twin.scene.latched and not twin.scene.succeeded("place")


@pytest.mark.parametrize(
    ("height", "speed", "gentle"), [(0.004, 0, True), (0.015, 0, False), (0.008, 0.5, False)]
)
def test_a_kettle_that_lands_upright_is_placed_only_if_it_lands_gently(twin, height, speed, gentle):
    twin.reset("place", np.random.default_rng(4))
    let_go_far_from_the_hand(twin, height, speed)
    assert abs(twin.scene.clearance) < 0.001
    assert twin.scene.succeeded("place") == gentle


def test_opening_the_hand_in_the_air_drops_the_kettle_until_the_next_reset(twin, task, robot):
    twin.reset("place", np.random.default_rng(5))
    play(twin, [np.append(twin.commands[robot.arm_slice], RELEASED)] * 45)
    assert twin.scene.dropped
    show(twin, task.subtask("place"), seed=5)
    assert twin.scene.succeeded("place")
