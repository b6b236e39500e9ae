"""Six joints, a gripper and one camera by configuration alone, trained by two processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from extras import without
from paths import DATA, SUPPORT
from recordings import streams, write_bag, write_video
from rig import Rig
from skillweave import add_masks
from skillweave.project import Project
from skillweave.report.recorded import frames_of
from skillweave_core.episode import read_frames

pytestmark = pytest.mark.realtime

ROBOT, TINY = DATA / "six_joints.yaml", DATA / "tiny.yaml"


@pytest.fixture(scope="module")
def trained(isolated, tmp_path_factory):
    root = tmp_path_factory.mktemp("six")
    subtask = {"name": "wave", "modality": "teleop", "object": "cup", "time_limit_s": 2}
    (root / "robot.yaml").write_text(ROBOT.read_text() + "framing: {front: {rotate_deg: 90}}")
    task = {"name": "six", "robot": "robot.yaml", "subtasks": [subtask]}
    (root / "task.yaml").write_text(json.dumps(task))
    project = Project.open(str(root / "task.yaml"), root)

    for index in range(2):
        episode = project.folder.episode("wave", index)
        episode.parent.mkdir(parents=True, exist_ok=True)
        write_bag(episode, streams(project.robot, seconds=2, start=0.1 * index))
        frames = read_frames(episode, project.robot)
        add_masks(
            project, episode, [{"cup": {"front": f.images["front"][..., 0] > 128}} for f in frames]
        )
    torchrun = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1")
    train = ("train", project.task_file, "--preset", TINY, "--data", root)
    isolated(*torchrun, SUPPORT / "watched_trainer.py", *train)
    return project


def test_two_processes_draw_different_samples_and_learn_the_same_weights(trained):
    first, second = (torch.load(trained.folder.root.parent / f"rank_{n}.pt") for n in (0, 1))
    assert first["seed"] != second["seed"]
    torch.testing.assert_close(first["weights"], second["weights"], atol=0, rtol=0)
    assert not list(trained.folder.cache.glob("*/*.pt"))


@pytest.fixture(scope="module")
def six_joints(robot, task, trained, tmp_path_factory):
    """The emulators of an xArm6 and a Dynamixel, which arrive at once, and options to run them."""
    rig = Rig(robot, task, tmp_path_factory.mktemp("rig"))
    rig.plant["angles"][:8] = rig.plant["goals"][:8] = np.insert(trained.robot.home, 6, 0)
    rig.plant["scene"] = 1
    write_video(rig.folder / "video.avi", 3000)
    hardware = rig.hardware.model_dump(mode="json")
    hardware["hand"] |= {"motor_ids": [1], "travel": {}}
    hardware["cameras"] = {"front": {"device": str(rig.folder / "video.avi")}}
    (rig.folder / "lab.yaml").write_text(json.dumps(hardware))
    with rig.running(lambda: np.copyto(rig.plant["angles"], rig.plant["goals"]), axes=6):
        yield rig


def test_its_policy_drives_it_through_the_bridge_without_torch_or_mujoco(
    skillweave, trained, six_joints
):
    before = six_joints.plant["angles"].copy()
    command = [sys.executable, "-m", "skillweave", "run", trained.task_file, "--backend", "real"]
    command += ["--hardware", six_joints.folder / "lab.yaml", "--data", trained.folder.root.parent]
    small = os.environ | without("twin", "train")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--json"], env=small, **pipes) as run:
        try:
            assert any("skillweave robot start" in line for line in run.stderr)
            skillweave("robot", "enable")
            skillweave("robot", "start")
            (rollout,) = json.loads(run.communicate(timeout=60)[0])["rollouts"]
        finally:
            run.kill()
    assert rollout["code"] in ("FINISHED", "BAD_END", "TIME_LIMIT"), rollout["message"]
    has_moved = np.abs(six_joints.plant["angles"] - before) > 0.005
    assert np.flatnonzero(has_moved).tolist() == [0, 1, 2, 3, 4, 5, 7]
    bag = Path(rollout["report"]).with_name("rollout_0")
    frame = next(frames_of(bag, trained.task, trained.robot))
    for picture in frame.images["front"], frame.masks["cup"]["front"]:
        assert picture.shape[0] > picture.shape[1]  # turned upright


def test_the_file_of_a_seven_joint_arm_is_refused(skillweave, six_joints):
    (six_joints.folder / "seven.yaml").write_text(six_joints.hardware.model_dump_json())
    options = ("--backend", "real", "--hardware", six_joints.folder / "seven.yaml")
    assert "has 6 joints" in skillweave("robot", "up", "nut", *options, succeeds=False).stderr
