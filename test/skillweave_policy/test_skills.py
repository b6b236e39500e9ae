"""A skill's folder: it stands alone, and is refused where it does not fit or is damaged."""

import json
import shutil

import numpy as np
import pytest

from bundled import nut_env
from paths import DATA
from skillweave import load_task
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.agent import Agent
from skillweave_policy.engines import cpu
from skillweave_policy.skills import load_skill


@pytest.fixture
def folder(bundled, tmp_path):
    return shutil.copytree(bundled / "reach", tmp_path / "anywhere")


def test_a_skill_runs_from_its_folder_alone(robot, task, folder):
    agent, (observation, info) = (
        Agent([load_skill(robot, task.subtasks[0], folder)]),
        nut_env().reset(seed=3),
    )
    while agent.outcome is None:
        observation, *_, info = nut_env().step(agent.act(observation))
    assert agent.outcome.code.name == "FINISHED" and info["achieved"]["reach"]


def remounted(robot, **changes):
    hand = robot.hand.model_copy(update={"mount": robot.mount.model_copy(update=changes)})
    return robot.model_copy(update={"hand": hand})


def test_a_skill_is_refused_for_another_setup(robot, task, folder):
    swapped = dict(zip(robot.cameras, reversed(robot.cameras.values()), strict=True))
    for other, cause in (
        (robot.model_copy(update={"name": "ur5"}), "robot xarm7_leap, but the robot file has ur5"),
        (robot.model_copy(update={"cameras": swapped}), "as the wrist camera, but"),
        (
            robot.model_copy(update={"arm": robot.arm.model_copy(update={"axis": (0, 0, -1)})}),
            "axis of joint1",
        ),
        (remounted(robot, quat=(0, 0, 1, 0)), "palm 0 mm and 180°"),
        (remounted(robot, offset=(0.045, -0.03, 0.05)), "palm 20 mm and 0°"),
    ):
        with pytest.raises(SkillWeaveError, match=cause):
            load_skill(other, task.subtasks[0], folder)
    with pytest.raises(SkillWeaveError, match="object nut, but the task file has cup"):
        load_skill(robot, task.subtasks[0].model_copy(update={"objects": ("cup",)}), folder)


def test_new_topics_and_a_mount_measured_again_are_no_other_setup(robot, task, folder):
    renamed = {camera: f"/lab{topic}/compressed" for camera, topic in robot.cameras.items()}
    other = remounted(robot, offset=(0.046, -0.03, 0.03), quat=(0, -2, 0, 0))
    other = other.model_copy(update={"cameras": renamed})
    assert load_skill(other, task.subtasks[0], folder).robot.cameras == renamed


@pytest.mark.parametrize(
    ("file", "changes", "cause"),
    [
        (
            "model.json",
            {"timing": {"committed_ticks": 4, "chunk_ticks": 13, "replan_ticks": 6}},
            "a multiple of 2",
        ),
        ("model.json", {"format_version": 3}, "newer format"),
        ("skill.json", {"format_version": 3}, "newer format"),
        ("skill.json", {"start_states": [[0.0], [1.0]]}, "start states are damaged"),
    ],
)
def test_a_damaged_card_is_refused(robot, task, folder, file, changes, cause):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    with pytest.raises(SkillWeaveError, match=cause):
        load_skill(robot, task.subtasks[0], folder)


def test_damaged_weights_are_refused_in_either_format(robot, task, folder, tmp_path):
    stored = load_task(
        shutil.copytree(DATA / "format1", tmp_path / "old") / "task.yaml", tmp_path / "old"
    )
    for owner, subtask, place in (
        (robot, task.subtasks[0], folder),
        (stored.robot, stored.task.subtasks[0], stored.folder.policies / "wave"),
    ):
        whole = (place / "weights.safetensors").read_bytes()
        half = len(whole) // 2
        for weights in (b"damaged", whole[:half] + bytes(len(whole) - half)):
            (place / "weights.safetensors").write_bytes(weights)
            with pytest.raises(SkillWeaveError, match=r"weights\.safetensors is missing, damaged"):
                load_skill(owner, subtask, place)


def test_a_cut_off_export_is_made_again(robot, task, folder):
    skill = load_skill(robot, task.subtasks[0], folder)
    card, export = skill.cards[skill.mask_predictor], skill.mask_predictor / "onnx/0.onnx"
    export.write_bytes(export.read_bytes()[:100])
    engine, _ = cpu.cpu_engines(skill.mask_predictor, card, threads=1)
    assert engine(np.zeros((64, 64, 3), np.uint8))[0].shape == (2, 64, 64)
