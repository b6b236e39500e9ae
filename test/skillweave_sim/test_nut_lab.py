import numpy as np
import pytest

from skillweave.project import Project
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.scenes import scene_for
from skillweave_sim.scenes.nut import lab_demonstrators
from skillweave_sim.scenes.nut.poses import OPEN
from skillweave_sim.twin import Twin
from twin_play import play, show


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Project.open("nut_lab", tmp_path_factory.mktemp("data")).task


@pytest.fixture(scope="module")
def twin(robot, task):
    return Twin(robot, scene_for(task))


def drop_nut(twin, offset):
    """Let it fall from this far off the middle of the container's floor."""
    twin.data.joint("nut").qpos[:3] = twin.scene.container + offset
    play(twin, [twin.commands] * 15)


def test_each_demonstrator_achieves_its_goal_from_where_the_last_ended(twin, task, monkeypatch):
    twin.reset("reach", np.random.default_rng(0))

    def let_go(*_):
        twin.teacher = None
        twin.release_fingers()

    monkeypatch.setattr(twin, "reset", let_go)
    for subtask in task.subtasks:
        assert not twin.scene.succeeded(subtask.name) and not twin.scene.succeeded("place")
        show(twin, subtask, seed=0)
        assert twin.scene.succeeded(subtask.name)


def test_the_bolt_is_spread_over_15_cm_and_the_container_over_20(twin):
    places = []
    for seed in range(60):
        twin.scene.reset("reach", np.random.default_rng(seed))
        places.append([*twin.scene.nut[:2], *twin.scene.container[:2]])
    assert (np.ptp(places, axis=0) > (0.135, 0.135, 0.19, 0.19)).all()


def test_a_pinch_beside_the_nut_is_taken_again_before_turning(twin, task, monkeypatch):
    offsets, pinch = [], lab_demonstrators.pinch

    def watched(scene, person):
        yield from pinch(scene, person)
        offsets.append(abs(scene.grip.pose(scene.joints)[1] - scene.nut[1]))
        assert abs(twin.data.joint("turn").qpos[0] - start) < 0.5

    monkeypatch.setattr(lab_demonstrators, "pinch", watched)
    monkeypatch.setattr(lab_demonstrators, "MISS_CHANCE", 1)
    ticks = demonstrate(twin, task.subtask("unscrew"), np.random.default_rng(0))
    next(ticks)
    start = twin.data.joint("turn").qpos[0]
    while len(offsets) < 2:
        next(ticks)
    assert offsets[0] > lab_demonstrators.OFF_CENTRE > offsets[1]


@pytest.mark.parametrize(("aside", "is_placed"), [(0, True), (0.13, False)])
def test_the_nut_must_lie_inside_the_container(twin, aside, is_placed):
    twin.reset("place", np.random.default_rng(2))
    drop_nut(twin, (aside, 0, 0.04))
    assert twin.scene.succeeded("place") == is_placed


def test_a_nut_that_the_hand_never_lifted_off_is_not_placed(twin):
    twin.reset("unscrew", np.random.default_rng(2))
    twin.data.eq_active[twin.model.equality("threaded").id] = False
    drop_nut(twin, (0, 0, 0.04))
    assert twin.scene.touching("nut", "container") and not twin.scene.succeeded("place")


def test_place_starts_with_the_nut_held_by_the_fingers_alone(twin, robot):
    for seed in range(10):
        twin.reset("place", np.random.default_rng(seed))
        assert twin.scene.succeeded("unscrew")
    play(twin, [np.append(twin.commands[robot.arm_slice], OPEN)] * 20)
    assert not twin.scene.succeeded("unscrew") and not twin.scene.succeeded("place")
