from contextlib import closing

import numpy as np
import pytest

from skillweave.project import Project
from skillweave_sim.cameras import Cameras
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.scenes import scene_for
from skillweave_sim.scenes.kettle.poses import OPEN
from skillweave_sim.twin import Twin
from twin_play import play, show

SUBTASKS = ["position", "open_lid", "place"]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Project.open("kettle", tmp_path_factory.mktemp("data")).task


@pytest.fixture(scope="module")
def twin(robot, task):
    return Twin(robot, scene_for(task))


@pytest.mark.parametrize("name", SUBTASKS)
def test_a_demonstrator_achieves_what_waiting_does_not(twin, task, name):
    twin.reset(name, np.random.default_rng(0))
    play(twin, [twin.commands] * 60)
    assert not twin.scene.succeeded(name)
    show(twin, task.subtask(name), seed=0)
    assert twin.scene.succeeded(name)


def test_each_demonstrator_can_carry_on_from_the_one_before(twin, task, monkeypatch):
    twin.reset("position", np.random.default_rng(1))

    def let_go(*_):
        twin.teacher = None
        twin.release_fingers()

    monkeypatch.setattr(twin, "reset", let_go)
    for subtask in task.subtasks:
        show(twin, subtask, seed=1)
        assert twin.scene.succeeded(subtask.name)


@pytest.mark.parametrize("name", SUBTASKS)
def test_the_kettle_and_the_tap_are_spread_over_15_cm(twin, name):
    places = []
    for seed in range(40):
        twin.scene.reset(name, np.random.default_rng(seed))
        places.append([*twin.scene.kettle[:2], *twin.scene.tap[:2]])
    assert (np.ptp(places, axis=0) > 0.135).all()


def test_the_latch_gives_only_while_the_thumb_is_on_the_button(twin, task):
    for _ in demonstrate(twin, task.subtask("open_lid"), np.random.default_rng(2)):
        if not twin.scene.latched:
            break
        assert twin.data.joint("lid").qpos[0] < 0.01
    assert not twin.scene.latched
    assert twin.scene.touching("button", "th_ds")


def test_kinesthetic_labels_open_the_lid_without_the_demonstrator(twin, task):
    commands = show(twin, task.subtask("open_lid"), seed=3)
    twin.reset("open_lid", np.random.default_rng(3))
    play(twin, commands)
    assert twin.scene.succeeded("open_lid")


def test_only_the_fingers_hold_the_kettle_up(twin, robot):
    twin.reset("open_lid", np.random.default_rng(4))
    height = twin.scene.kettle[2]
    play(twin, [twin.commands] * 150)
    assert twin.scene.kettle[2] > height - 0.02 and twin.scene.latched
    play(twin, [np.append(twin.commands[robot.arm_slice], OPEN)] * 30)
    assert twin.scene.kettle[2] < height - 0.025 and not twin.scene.succeeded("position")


def test_a_kettle_held_beside_the_tap_is_not_in_position(twin):
    twin.reset("open_lid", np.random.default_rng(5))
    assert twin.scene.succeeded("position")
    twin.scene.tap[0] += 0.07
    assert not twin.scene.succeeded("position")


def test_the_mask_of_the_kettle_covers_its_parts(twin):
    twin.reset("place", np.random.default_rng(6))
    with closing(Cameras(twin)) as cameras:
        kettle, *parts = cameras.masks(["kettle", "handle", "button", "lid"])["external"] > 0
    for part in parts:
        assert 0 < part.sum() < kettle.sum() and kettle[part].all()
