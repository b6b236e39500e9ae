"""Tasks made of borrowed skills and moves, and packed for a colleague."""

import shutil
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import skillweave as api
from paths import DATA
from skillweave.evaluation.rollout import roll_out
from skillweave_policy.skills import load_skills

TWICE = """
name: twice
robot: xarm7_leap
scene: nut
subtasks:
  - {name: reach, skill: nut_skills/reach, object: nut}
  - {name: back_off, move_to: Home}
  - {name: again, skill: reach}
  - {name: take_off, skill: nut_skills/unscrew, object: nut, time_limit_s: 40}
"""


@pytest.fixture
def write(tmp_path, bundled):
    (tmp_path / "nut_skills").symlink_to(bundled)

    def write(text):
        (tmp_path / "twice.yaml").write_text(text)
        return api.load_task(tmp_path / "twice.yaml", tmp_path / "data")

    return write


def run(task, seed=0):
    """The rollout, and what the robot was commanded at each tick."""
    names, commands = [subtask.name for subtask in task.task.subtasks], []
    with closing(api.make_env(task)) as env:
        agent = api.load_agent(task)
        rollout = roll_out(
            env, agent, names, seed, lambda seen, _: commands.append(seen["commands"])
        )
    return rollout, np.array(commands)


def test_a_packed_task_of_borrowed_skills_runs_without_its_source(skillweave, write, tmp_path):
    task = write(TWICE)
    skillweave("pack", task.task_file, tmp_path / "pack", "--data", tmp_path / "data")
    (tmp_path / "nut_skills").unlink()
    folder = (tmp_path / "pack").rename(tmp_path / "a colleague's")
    assert sorted(path.name for path in (folder / "skills").iterdir()) == ["reach", "unscrew"]

    rollout, commands = run(packed := api.load_task(folder / "task.yaml", tmp_path / "other"))
    assert rollout.ended == ["reach", "back_off", "again", "take_off"] and rollout.succeeded
    robot = packed.robot
    began, ended = [round(d.stamp / robot.period) for d in rollout.decisions if d.ended][:2]
    move = commands[began + 6 : ended + 1]
    assert np.abs(move[0] - robot.home)[robot.arm_slice].max() > 0.1
    np.testing.assert_allclose(move[-1, robot.arm_slice], robot.home[robot.arm_slice], atol=2e-3)
    assert np.ptp(move[:, robot.hand_slice], axis=0).max() < 0.01
    assert (np.abs(np.diff(move, axis=0)) <= 0.25 * robot.max_speeds * robot.period).all()


def test_a_pack_takes_the_users_code_along(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    task = api.load_task(Path(__file__).parents[2] / "examples/own_parts/task.yaml", tmp_path)
    packed = api.load_task(api.pack(task, tmp_path / "pack"), tmp_path)
    assert packed.task.subtasks == task.task.subtasks and packed.robot == task.robot
    assert (tmp_path / "pack/search.py").exists()


def test_a_packed_skill_of_format_1_has_its_mask_predictor(tmp_path):
    shutil.copytree(DATA / "format1", tmp_path / "old")
    task = api.load_task(tmp_path / "old/task.yaml", tmp_path / "old")
    packed = api.load_task(api.pack(task, tmp_path / "pack"), tmp_path / "empty")
    (skill,) = load_skills(packed.robot, packed.task.subtasks, packed.folder.policies)
    assert skill.mask_predictor == tmp_path / "pack/skills/wave/mask-predictor"


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("nut_skills/reach", "nut_skill/reach", "which is not there"),
        ("skill: reach}", "skill: raech}", "no earlier skill is called raech"),
        ("reach, object: nut", "reach, object: container", "Correct the task file"),
        ("move_to: Home", "move_to: {joint2: 45}", "Give radians or metres"),
        ("move_to: Home", "move_to: {elbow: 0}", "Choose from"),
        ("move_to: Home", "move_to: home, skill: nut_skills/reach", "takes no skill"),
    ],
)
def test_mistakes_are_refused_before_anything_moves(write, old, new, remedy):
    with pytest.raises(api.SkillWeaveError, match=remedy):
        api.load_agent(write(TWICE.replace(old, new)))


def test_only_what_is_taught_here_is_demonstrated_and_labelled(write):
    task = write(TWICE + "  - {name: place, modality: teleop, object: container}\n")
    assert [subtask.name for subtask in task.subtasks(None)] == ["place"]
    assert task.task.labelled_objects == ["container"]
    with pytest.raises(api.SkillWeaveError, match="again is a move or a borrowed skill"):
        api.train(task, subtasks=["again"])
