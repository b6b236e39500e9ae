"""The benchmarks on outside data, given data that these tests make."""

import json
import os
import pickle
import subprocess
import sys
import tarfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest

import skillweave

ROOT = Path(__file__).parents[2]
OUTSIDE = ROOT / "benchmarks" / "outside"
for name in ("gym_pusht", "gymnasium_robotics", "zarr"):
    pytest.importorskip(name, reason="See docs/outside.md for what to install.")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(OUTSIDE.parent)


def script(name, *arguments):
    command = [sys.executable, OUTSIDE.parent / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=400)


@pytest.fixture(scope="module")
def pushes(tmp_path_factory):
    """Two episodes in the published layout, in which the pusher goes straight at the block."""
    env, rows = import_module("gym_pusht.envs").PushTEnv(obs_type="pixels"), []
    for seed in (0, 1):
        image, info = env.reset(seed=seed)
        for action in np.linspace(info["pos_agent"], info["block_pose"][:2], 21)[1:]:
            rows.append((image, [*info["pos_agent"], *info["block_pose"]], action))
            image, *_, info = env.step(action)
    folder = tmp_path_factory.mktemp("pusht") / "pushes.zarr"
    group = import_module("zarr").open_group(folder, mode="w", zarr_format=2)
    for name, column in zip(("img", "state", "action"), zip(*rows, strict=True), strict=True):
        group[f"data/{name}"] = np.array(column, np.float32)
    group["meta/episode_ends"] = np.array([20, 40])
    return folder


def test_push_t_replays_its_demonstration_from_the_written_commands(pushes, tmp_path):
    task = skillweave.load_task(OUTSIDE / "pusht" / "task.yaml", data=tmp_path)
    with tarfile.open(tmp_path / "pushes.tar", "w") as archive:
        archive.add(pushes, pushes.name)
    with import_module("outside.pusht.recordings").open_recordings(tmp_path / "pushes.tar") as read:
        first, *later = read.steps(1)
    env = skillweave.make_env(task)
    observation, _ = env.reset(seed=1)
    np.testing.assert_allclose(observation["commands"], first["commands"])
    for step in later:
        observation, *_ = env.step(step["commands"])
        np.testing.assert_allclose(observation["joints"], step["joints"], atol=1e-6)
    block = env.unwrapped.inner.block
    moments = cv2.moments(step["masks"]["block"]["top"])
    seen = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) * 512 / 96
    assert np.linalg.norm(seen - block.local_to_world((0, 40.7))) < 6  # the T's centroid


def test_push_t_runs_from_one_command_and_keeps_its_training(pushes, tmp_path):
    options = "--data", tmp_path, "--preset", ROOT / "test/data/tiny.yaml", "--rollouts=1", "--json"
    first, again = (script("pusht.py", pushes, *options) for _ in range(2))
    assert first.returncode == 0, first.stderr
    figures = json.loads(first.stdout)
    assert 0 <= figures["score"] < 1 and figures["train_minutes"] > 0
    assert (figures["success"], figures["success_interval"]) == (0, [0, 0.793])
    assert json.loads(again.stdout) == figures
    assert len(list(tmp_path.glob("pusht/episodes/push/*"))) == 2


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    task = skillweave.load_task(OUTSIDE / "door" / "chained.yaml", tmp_path_factory.mktemp("door"))
    with closing(skillweave.make_env(task)) as env:
        ranges = env.action_space.low, env.action_space.high
        np.testing.assert_allclose(task.robot.ranges, ranges, atol=1e-9)
        yield env.unwrapped


def test_the_doors_joints_go_to_their_targets(door):
    door.reset(seed=0)
    target = np.zeros(28)
    target[[0, 3, 7]] = -0.1, 0.4, 0.8  # the slide, the forearm's roll and a knuckle
    for _ in range(100):
        observation, *_, info = door.step(target)
    np.testing.assert_allclose(observation["joints"][[0, 3, 7]], (-0.1, 0.4, 0.8), atol=0.04)
    assert not info["goal"] and not any(info["achieved"].values())


def swing(path, speed):
    """A pickle in which the handle is down already, and the door swings at this many rad/s."""
    start = {
        "qpos": np.zeros(30),
        "qvel": np.zeros(30),
        "door_body_pos": np.array([-0.2, 0.5, 0.3]),
    }
    start["qpos"][-1], start["qvel"][-2] = 1.6, speed
    actions = np.zeros((40, 28))
    actions[:, 0] = -1
    path.write_bytes(pickle.dumps([{"init_state_dict": start, "actions": actions}], protocol=4))
    return import_module("outside.door.recordings").read_recordings(path)[0]


def test_a_door_demonstration_is_cut_where_the_door_begins_to_move(door, tmp_path):
    steps, recording = import_module("outside.door.recordings").steps, swing(tmp_path / "p", 5)
    before = list(steps(door, recording, "reach", "unlatch"))
    assert 0.05 <= door.inner.data.joint("door_hinge").qpos[0] < 0.1
    after = list(steps(door, recording, "unlatch", None))
    assert len(before) + len(after) == 1 + 40 + 1
    np.testing.assert_array_equal(before[-1]["joints"], after[0]["joints"])
    handle = before[0]["images"]["side"][before[0]["masks"]["handle"]["side"]]
    assert len(handle) > 30 and np.ptp(handle, axis=1).max() < 20  # it alone is grey
    with pytest.raises(skillweave.SkillWeaveError, match="does not open the door"):
        list(steps(door, swing(tmp_path / "p", 0), "unlatch", None))


def test_a_pickle_with_more_than_arrays_is_refused_unrun(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "p").write_bytes(pickle.dumps([MakesAFolder()]))
    with pytest.raises(skillweave.SkillWeaveError, match="mkdir, and only arrays"):
        import_module("outside.door.recordings").read_recordings(tmp_path / "p")
    assert not (tmp_path / "made").exists()
