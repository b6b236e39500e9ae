from contextlib import closing

import numpy as np
import pytest

from skillweave_hw.compliance import CompliantHand
from skillweave_sim.cameras import Cameras
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.recording import record_demonstration, true_masks
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from twin_play import play


def turns(twin):
    return twin.data.joint("turn").qpos[0] / (2 * np.pi)


@pytest.mark.parametrize("name", ["reach", "unscrew", "place"])
def test_a_demonstrator_achieves_what_waiting_does_not(twin, task, name):
    twin.reset(name, np.random.default_rng(0))
    play(twin, [twin.commands] * 60)
    assert not twin.scene.succeeded(name)
    for _ in demonstrate(twin, task.subtask(name), np.random.default_rng(0)):
        pass
    assert twin.scene.succeeded(name)


def test_objects_are_spread_over_15_cm(twin):
    places = []
    for seed in range(60):
        twin.reset_for_rollout("reach", seed)
        places.append([*twin.scene.nut[:2], *twin.scene.container[:2]])
    assert (np.ptp(places, axis=0) > 0.135).all()


def test_the_nut_comes_off_only_after_a_full_turn_by_the_fingers(twin, task):
    angles, is_touched, wrist = [], [], []
    for _ in demonstrate(twin, task.subtask("unscrew"), np.random.default_rng(1)):
        if twin.scene.threaded:
            angles.append(turns(twin))
            is_touched.append(twin.scene.touching("nut", "palm"))
            wrist.append(twin.scene.grip.pose(twin.joints)[5])
    assert not twin.scene.threaded
    steps = np.diff(angles)
    in_contact = np.array(is_touched[1:]) | is_touched[:-1]
    assert steps[in_contact].sum() > 0.95
    assert np.abs(steps[~in_contact]).sum() < 0.02
    assert np.ptp(wrist) < 0.3


def test_kinesthetic_labels_carry_the_grip_without_the_demonstrator(twin, task):
    def turned_by(commands):
        twin.reset("unscrew", np.random.default_rng(2))
        start = turns(twin)
        play(twin, commands)
        return turns(twin) - start

    ticks = demonstrate(twin, task.subtask("unscrew"), np.random.default_rng(2))
    assert turned_by([twin.commands for _ in ticks]) > 0.6


def test_the_demonstrator_is_in_the_pictures_and_gone_after_a_reset(twin, cameras, task):
    next(demonstrate(twin, task.subtask("unscrew"), np.random.default_rng(3)))
    with_person = cameras.images()
    twin.reset("unscrew", np.random.default_rng(3))
    for camera, image in cameras.images().items():
        assert 0.003 < (image != with_person[camera]).any(axis=2).mean() < 0.5


def test_true_masks_cover_their_objects(twin, cameras):
    twin.reset_for_rollout("reach", 0)
    image = cameras.images()["external"].astype(int)
    nut, container = cameras.masks(["nut", "container"])["external"] > 0
    red_over_blue = image[..., 0] - image[..., 2]
    assert nut.sum() > 10 and (red_over_blue[nut] > 40).all()
    assert container.sum() > 50 and (red_over_blue[container] < -30).all()


def test_true_masks_follow_their_pictures_when_topics_are_swapped(twin, cameras, task, tmp_path):
    episode, robot = tmp_path / "episode", twin.robot
    record_demonstration(twin, cameras, task.subtask("reach"), np.random.default_rng(0), episode)
    topics = dict(zip(robot.cameras, reversed(robot.cameras.values()), strict=True))
    swapped = Twin(robot.model_copy(update={"cameras": topics}), scene_for(task))
    with closing(Cameras(swapped)) as its_cameras:
        camera, _, masks = next(true_masks(swapped, its_cameras, episode, ["nut"]))
        views = its_cameras.masks(["nut"])
    assert camera == "external" and (views["external"] != views["wrist"]).any()
    np.testing.assert_array_equal(masks, views["wrist"])


def test_a_compliant_finger_yields_to_a_push_and_holds_the_new_pose(twin, robot):
    hand = robot.hand_slice
    twin.reset_for_rollout("reach", 0)
    start = twin.commands
    compliance = CompliantHand(robot.hand, start[hand], twin.joints[hand])

    def comply(ticks):
        for _ in range(ticks):
            goal = compliance.update(twin.joints[hand], robot.period)
            play(twin, [np.append(start[robot.arm_slice], goal)])
        return twin.joints[hand]

    np.testing.assert_allclose(comply(30), start[hand], atol=0.03)
    for change in (0.6, -0.4):
        wanted = twin.joints[hand] + change * np.eye(16)[0]
        for pose in np.linspace(twin.joints[hand], wanted, 15):
            twin.push_fingers(pose)
            comply(1)
        twin.release_fingers()
        settled = comply(15)
        np.testing.assert_allclose(settled, wanted, atol=0.12)
        np.testing.assert_allclose(comply(60), settled, atol=0.02)


def test_a_held_object_stays_held_when_the_hand_turns_compliant(twin, robot):
    hand = robot.hand_slice
    twin.reset_for_rollout("place", 0)
    compliance = CompliantHand(robot.hand, twin.commands[hand], twin.joints[hand])
    for _ in range(60):
        goal = compliance.update(twin.joints[hand], robot.period)
        play(twin, [np.append(twin.commands[robot.arm_slice], goal)])
    assert twin.scene.succeeded("unscrew")


def test_a_changed_room_differs_in_its_pictures_only(twin, cameras, robot, task):
    changed = Twin(robot, scene_for(task), changed_room=True)
    with closing(Cameras(changed)) as its_cameras:
        pictures = []
        for seed in (3, 4, 3):
            changed.reset_for_rollout("reach", seed)
            pictures.append(its_cameras.images()["external"])
        masks = its_cameras.masks(["nut", "distractor0", "distractor1", "distractor2"])["external"]
    twin.reset_for_rollout("reach", 3)
    np.testing.assert_allclose(changed.data.qpos, twin.data.qpos, atol=1e-9)
    np.testing.assert_array_equal(pictures[0], pictures[2])
    assert masks[0].any() and masks[1:].any()
    for other in (pictures[1], cameras.images()["external"]):
        assert (pictures[0] != other).any(axis=-1).mean() > 0.5
