"""What the lab's scenes share. The plain cube stands in for them."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import skillweave
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_sim.cameras import Cameras
from skillweave_sim.lab import shadows, shaking
from skillweave_sim.lab.motors import BACKLASH, HAND_ENCODER_STEP, Motors
from skillweave_sim.lab.shaking import Shake
from skillweave_sim.lab.textures import BACKDROP_TEXELS
from skillweave_sim.recording import record_demonstration, true_masks
from skillweave_sim.scenes import SCENES
from skillweave_sim.twin import Twin
from twin_play import play

CLUTTER = [f"clutter{index}" for index in range(8)]


class CubeInTheLab(SCENES["cube"]):
    is_lab = True
    pushed = "cube"

    def demonstrate(self, subtask, start, rng):
        return islice(super().demonstrate(subtask, start, rng), 20)

    def succeeded(self, subtask):
        return True


@pytest.fixture(scope="module")
def twin(robot):
    return Twin(robot, CubeInTheLab)


@pytest.fixture(scope="module")
def cameras(twin):
    with closing(Cameras(twin)) as cameras:
        yield cameras


@pytest.fixture(scope="module")
def shaken(robot):
    return Twin(robot, CubeInTheLab, shaken=True)


def test_commands_arrive_late_and_fingers_move_only_beyond_their_play(robot):
    motors, rest, delays = Motors(robot), robot.home, set()
    for seed in range(20):
        motors.restart(rest, np.random.default_rng(seed))
        pulls = np.array([motors.follow(rest + 0.1, rest) - rest for _ in range(6)])
        delays.add(np.count_nonzero(pulls[:, 0] == 0))
        np.testing.assert_allclose(pulls[-1], robot.per_joint(arm=0.1, hand=0.1 - BACKLASH / 2))
    assert delays == {2, 3, 4}


def test_readings_come_in_encoder_steps(twin, robot):
    twin.reset_for_rollout("grasp", 0)
    steps = twin.joints[robot.hand_slice] / HAND_ENCODER_STEP
    np.testing.assert_allclose(steps, steps.round(), atol=1e-6)
    assert 0 < np.abs(twin.joints - twin.scene.joints).max() <= HAND_ENCODER_STEP / 2


def test_mass_and_friction_vary_about_the_scenes_own(twin):
    factors, cube = [], twin.model.body("cube")
    for seed in range(12):
        twin.reset_for_rollout("grasp", seed)
        factors.append((cube.mass[0] / 0.05, twin.model.geom("index_pad").friction[0] / 0.7))
    assert np.abs(np.subtract(factors, 1)).max() <= 0.25
    assert (np.ptp(factors, axis=0) > 0.3).all()


def test_pictures_are_one_to_three_ticks_late(twin):
    delays = set()
    for seed in range(10):
        twin.reset_for_rollout("grasp", seed)
        past = [twin.snapshot()]
        for _ in range(4):
            play(twin, [twin.commands + 0.01])
            past.insert(0, twin.snapshot())
        delays |= {age for age, then in enumerate(past) if (then == twin.pictured).all()}
    assert delays == {1, 2, 3}


def test_clutter_is_in_view_and_clear_of_the_object_and_new_in_each_take(twin, cameras):
    layouts = []
    for seed in range(4):
        twin.reset_for_rollout("grasp", seed)
        layouts.append(np.array([twin.data.body(name).xpos[:2] for name in CLUTTER]))
        assert np.linalg.norm(layouts[-1] - twin.scene.cube[:2], axis=1).min() > 0.12
        assert cameras.masks(CLUTTER)["external"].any(axis=(1, 2)).sum() >= 4
    assert np.std(layouts, axis=0).mean() > 0.1


def test_a_shadow_lies_where_the_lamps_ray_meets_the_table(twin, cameras, monkeypatch):
    twin.reset_for_rollout("grasp", 0)
    moment, ray = twin.snapshot(), twin.model.light_dir[0] / -twin.model.light_dir[0, 2]
    cube = twin.model.joint("cube").qposadr[0]
    spot = np.array([0.6, 0.25, 0])
    moment[cube : cube + 3] = spot + (0, 0, -0.028)
    twin.restore(moment)
    on_spot = cameras.masks(["cube"])["external"][0] > 0
    moment[cube : cube + 3] = spot - 0.2 * ray
    shaded = cameras.image("external", moment)
    monkeypatch.setattr(shadows, "DARKNESS", 0)
    share = shaded.sum(axis=2) / cameras.image("external", moment).sum(axis=2)
    assert np.median(share[on_spot]) < 0.75
    assert np.median(share) == pytest.approx(1, abs=0.01)


def test_recorded_pictures_are_the_live_ones_and_their_masks_fit(twin, cameras, tmp_path):
    subtask = skillweave.load_task("cube", tmp_path).task.subtask("grasp")
    episode, objects = tmp_path / "episode", ["cube", "palm", *CLUTTER]
    record_demonstration(twin, cameras, subtask, np.random.default_rng(0), episode)
    last_images, last_masks = cameras.images(), cameras.masks(objects)
    twin.restore(twin.snapshot())
    assert (cameras.masks(objects)["wrist"] != last_masks["wrist"]).any()

    twin.reset_for_rollout("grasp", 1)
    *_, frame = read_frames(episode, twin.robot)
    labels = {camera: masks for camera, _, masks in true_masks(twin, cameras, episode, objects)}
    for camera in twin.robot.cameras:
        assert frame.images[camera].shape == (120, 160, 3)
        np.testing.assert_array_equal(frame.images[camera], last_images[camera])
        np.testing.assert_array_equal(labels[camera], last_masks[camera])


def test_a_seed_gives_the_same_pictures_whichever_are_drawn_and_whenever(tmp_path):
    task = skillweave.load_task("nut_lab", tmp_path)
    with closing(skillweave.make_env(task, shaken=True)) as env:

        def observations(seed):
            yield (first := env.reset(seed=seed)[0])
            yield from (env.step(first["commands"])[0] for _ in range(4))

        eager = [dict(observation["images"]) for observation in observations(3)]
        *_, lazy = observations(3)
        other = next(observations(4))["images"]["wrist"]
        np.testing.assert_array_equal(lazy["images"]["wrist"], eager[-1]["wrist"])
        assert lazy in env.observation_space
    assert (other != eager[0]["wrist"]).mean() > 0.9
    assert (eager[-1]["wrist"] != eager[-2]["wrist"]).mean() > 0.5, "the noise stands still"


def test_shakes_fill_their_ranges(robot, monkeypatch):
    monkeypatch.setattr("skillweave_sim.lab.textures.BACKDROP_TEXELS", 8)
    shakes = [Shake.draw(robot, np.random.default_rng(seed)) for seed in range(100)]
    for camera, limits in {"external": (0.05, 8), "wrist": (0.01, 6)}.items():
        sizes = np.linalg.norm([shake.camera_moves[camera] for shake in shakes], axis=2)
        shares = sizes.max(axis=0) * (1, 180 / np.pi) / limits
        assert ((shares > 0.9) & (shares <= 1)).all()
    brightness = [shake.light.mean() for shake in shakes]
    assert 0.5 <= min(brightness) < 0.55 and 1.35 < max(brightness) <= 1.4
    zeros = np.degrees(np.abs([shake.zeros for shake in shakes]))
    assert not zeros[:, robot.arm_slice].any() and 2.9 < zeros.max() <= 3


def test_shaking_keeps_the_placement_but_not_the_views_or_the_zeros(twin, cameras, shaken):
    for each in (twin, shaken):
        each.reset_for_rollout("grasp", 2)
    np.testing.assert_allclose(shaken.data.qpos, twin.data.qpos, atol=1e-6)
    offsets = twin.commands - shaken.commands
    assert np.abs(offsets).max() > np.radians(2)
    np.testing.assert_allclose(twin.joints - shaken.joints, offsets, atol=2e-3)
    with closing(Cameras(shaken)) as its_cameras:
        for camera, masks in its_cameras.masks(["cube"]).items():
            assert (masks != cameras.masks(["cube"])[camera]).any()


def test_each_shaken_seed_has_its_own_backdrop(shaken, monkeypatch):
    with closing(Cameras(shaken)) as its_cameras:
        for channel in range(3):
            paint = np.tile(np.eye(3, dtype=np.uint8)[channel] * 200, (BACKDROP_TEXELS**2, 1))
            monkeypatch.setattr(shaking, "strange_wall", lambda _, paint=paint: paint)
            shaken.reset_for_rollout("grasp", 10 + channel)
            wall = its_cameras.image("external")[:10, -30:].mean(axis=(0, 1))
            assert wall[channel] > 0.8 * wall.sum()


@pytest.mark.parametrize("name", ["nut_lab", "kettle_lab"])
def test_a_shaken_object_is_pushed_by_3_cm_once_the_hand_approaches(robot, name):
    twin = Twin(robot, SCENES[name], shaken=True)
    scene, first = twin.scene, twin.scene.subtasks[0]
    twin.reset_for_rollout(first, 0)
    body = twin.data.body(scene.pushed)
    start = body.xpos.copy()
    play(twin, [twin.commands] * 15)
    np.testing.assert_allclose(body.xpos, start, atol=1e-3)
    intents = scene.demonstrate(first, twin.commands, np.random.default_rng(0))
    while np.linalg.norm(body.xpos - start) < 0.005:
        play(twin, [next(intents)])
    play(twin, [twin.commands] * 20)
    assert np.linalg.norm(body.xpos - start) == pytest.approx(0.03, abs=0.004)
    assert body.xmat[8] > 0.99


def test_a_changed_room_changes_only_the_pictures_of_the_lab_too(twin, cameras, robot):
    changed = Twin(robot, CubeInTheLab, changed_room=True)
    for each in (twin, changed):
        each.reset_for_rollout("grasp", 0)
    np.testing.assert_allclose(changed.data.qpos, twin.data.qpos, atol=1e-9)
    with closing(Cameras(changed)) as its_cameras:
        difference = its_cameras.image("external").astype(int) - cameras.image("external")
    assert np.abs(difference).mean() > 10


def test_only_a_lab_task_can_be_shaken(project):
    with pytest.raises(SkillWeaveError, match="Only a lab task"):
        skillweave.make_env(project, shaken=True)
