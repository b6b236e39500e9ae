import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from skillweave.project import Project
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from twin_play import play, show


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Project.open("cube_lab", tmp_path_factory.mktemp("data")).task


@pytest.fixture(scope="module")
def twin(robot, task):
    return Twin(robot, scene_for(task))


def lay_on_palm(twin, axes, degrees):
    """Start `rotate` with the cube turned this way from red forward, in the palm's frame."""
    twin.reset("rotate", np.random.default_rng(0))
    palm = twin.data.body("palm")
    frame = Rotation.from_quat(palm.xquat, scalar_first=True)
    attitude = frame * Rotation.from_euler(axes, degrees, degrees=True)
    centre = palm.xpos + frame.apply((-0.027, -0.03, -0.066))
    twin.data.joint("cube").qpos[:] = (*centre, *attitude.as_quat(scalar_first=True))
    play(twin, [twin.commands] * 6)


@pytest.mark.parametrize(
    ("degrees", "is_forward"), [(16, True), (-16, True), (24, False), (-90, False), (180, False)]
)
def test_only_red_forward_is_the_goal(twin, degrees, is_forward):
    lay_on_palm(twin, "z", degrees)
    assert twin.scene.succeeded("grasp")
    assert twin.scene.succeeded("rotate") == is_forward


def test_a_grasp_that_leaves_red_on_top_has_failed(twin):
    lay_on_palm(twin, "x", -90)
    assert twin.scene.rests_in_hand
    assert not twin.scene.succeeded("grasp")


def test_a_dropped_cube_never_reaches_the_goal(twin):
    lay_on_palm(twin, "z", 0)
    in_hand = twin.snapshot()
    twin.data.joint("cube").qpos[:3] = (0.3, -0.3, 0.03)
    play(twin, [twin.commands] * 3)
    twin.restore(in_hand)
    play(twin, [twin.commands] * 10)
    assert twin.scene.rests_in_hand
    assert not twin.scene.succeeded("rotate")


def test_red_starts_anywhere_but_forward(twin):
    bearings = []
    for seed in range(40):
        twin.reset("rotate", np.random.default_rng(seed))
        assert twin.scene.succeeded("grasp")
        assert not twin.scene.succeeded("rotate")
        bearings.append(np.degrees(twin.scene.red_bearing) % 360)
    assert np.histogram(bearings, bins=6, range=(30, 330))[0].all()


def test_a_grasp_leaves_the_turning_to_be_done(twin, task):
    show(twin, task.subtask("grasp"), seed=1)
    assert twin.scene.succeeded("grasp")
    assert abs(twin.scene.red_bearing) > np.radians(60)


def test_people_turn_for_as_long_as_it_takes(twin, task):
    lengths = []
    for seed in (113, 117):  # red has about 60 and 160 degrees to go
        lengths.append(len(show(twin, task.subtask("rotate"), seed)))
        assert twin.scene.succeeded("rotate")
    assert lengths[1] > 1.5 * lengths[0]


def test_the_motors_alone_bring_red_forward_if_stopped_by_eye(twin, task):
    labels = show(twin, task.subtask("rotate"), seed=117)
    lay_on_palm(twin, "z", 90)
    arm = twin.commands[twin.robot.arm_slice]
    for fingers in labels[:, twin.robot.hand_slice]:
        play(twin, [np.append(arm, fingers)])
        if abs(twin.scene.red_bearing) < np.radians(10):
            break
    play(twin, np.linspace(twin.commands, np.append(arm, labels[-1, twin.robot.hand_slice]), 40))
    assert twin.scene.succeeded("rotate")
