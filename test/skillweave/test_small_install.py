"""What is said without an extra. The tests of `run` show what works without them."""

import json
import shutil

import pytest

from extras import without


@pytest.mark.parametrize(
    ("command", "extras"),
    [("train nut", "train"), ("pipeline nut", "twin,train"), ("eval nut --bundled", "twin")],
)
def test_a_command_names_the_extras_that_it_lacks(skillweave, tmp_path, command, extras):
    arguments = *command.split(), "--data", tmp_path
    refusal = skillweave(*arguments, succeeds=False, **without("twin", "train"))
    assert refusal.stderr.strip().endswith(f"-m pip install 'skillweave[{extras}]'")


def test_the_labs_bundled_skills_reach_the_nut_without_torch(skillweave, tmp_path):
    arguments = "eval", "nut_lab", "--bundled", "--subtask", "reach", "--episodes", 2, "--json"
    result = skillweave(*arguments, "--data", tmp_path, **without("train"))
    assert [rollout["goal"] for rollout in json.loads(result.stdout)["rollouts"]] == [True, True]


def test_packing_gives_an_older_skill_the_exports_that_it_needs_without_torch(
    skillweave, bundled, tmp_path
):
    shutil.copytree(bundled / "reach", tmp_path / "old", ignore=shutil.ignore_patterns("onnx"))
    (task := tmp_path / "task.yaml").write_text(
        "{name: old, robot: xarm7_leap, subtasks: [{name: reach, skill: ./old, object: nut}]}"
    )
    small = without("twin", "train")
    refusal = skillweave("pack", task, tmp_path / "none", succeeds=False, **small)
    assert "onnx is missing or damaged" in refusal.stderr
    skillweave("pack", task, tmp_path / "whole")
    skillweave("pack", tmp_path / "whole/task.yaml", tmp_path / "again", **small)
