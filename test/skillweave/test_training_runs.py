"""Naming, comparing, restoring and evaluating what was trained."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file

from piped import TINY, curve
from skillweave import train
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import fingerprint
from skillweave_policy.training_runs import TrainingRuns, skill_digests


def test_two_runs_are_listed_compared_and_swapped(skillweave, copy):
    def runs(*arguments):
        return skillweave("runs", copy.task_file, "--data", copy.folder.root.parent, *arguments)

    first = skill_digests(copy.folder.policies)
    longer = {"training.whole_network.steps": 12}
    train(copy, TINY, overrides=longer, subtasks=["reach"], seed=1, name="longer")
    *_, last_step = curve(copy.folder.trainings / "longer/reach/curves/whole")
    assert last_step == 6  # half, for so few frames
    assert "That takes 8." in (copy.folder.trainings / "longer/page.html").read_text()
    assert (copy.folder.trainings / "longer/place/mask-predictor/curves/masks").is_dir()
    _, old, new, _ = runs().stdout.splitlines()
    assert old.startswith("   run_1") and old.endswith("0% (0% to 79%), 1 seeds from 0")
    assert new.startswith("*  longer") and "reach 2" in new and new.endswith("-")
    rows = dict(
        re.split(r"\s\s+", row, maxsplit=1) for row in runs("run_1", "longer").stdout.splitlines()
    )
    assert "reach 12" in rows["training.whole_network.steps"] and "reach 1" in rows["seed"]
    assert len(rows) == 4  # with the names and the evaluation

    assert copy.find_policies("longer") == copy.folder.trainings / "longer"
    listed = json.loads(runs("--use", "run_1", "--json").stdout)["runs"]
    assert [run["in_use"] for run in listed] == [True, False]
    assert skill_digests(copy.folder.policies) == first and not copy.folder.replaced.exists()


def test_a_run_can_begin_with_anothers_weights(copy):
    def gap(name):
        old, new = (
            load_file(copy.folder.trainings / n / "reach/weights.safetensors")
            for n in ("run_1", name)
        )
        return float((old["fusion.0.weight"] - new["fusion.0.weight"]).abs().mean())

    train(copy, TINY, subtasks=["reach"], seed=1, name="fresh")
    train(copy, TINY, subtasks=["reach"], seed=1, name="onward", start_from="run_1")
    assert 0 < gap("onward") < gap("fresh") / 5
    assert TrainingRuns(copy.folder).record("onward").started_from == "run_1"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({"name": "run_1"}, "Choose another name"),
        ({"name": "../up"}, "Use up to 64 letters"),
        ({"start_from": "run_2"}, "one of the training runs run_1"),
        ({"start_from": "run_1", "overrides": {"timing.chunk_ticks": 16}}, "has another timing"),
    ],
)
def test_a_run_that_cannot_be_is_refused_before_it_trains(copy, arguments, remedy):
    before = fingerprint([copy.folder.cache, copy.folder.trainings])
    with pytest.raises(SkillWeaveError, match=remedy):
        train(copy, TINY, seed=1, **arguments)
    assert fingerprint([copy.folder.cache, copy.folder.trainings]) == before


def test_a_name_of_both_a_run_and_a_folder_is_not_guessed_at(copy, monkeypatch, tmp_path):
    shutil.copytree(copy.folder.policies, tmp_path / "run_1")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SkillWeaveError, match="both a training run and a folder"):
        copy.find_policies("run_1")
    assert copy.find_policies("./run_1") == tmp_path / "run_1"


def test_a_failure_of_one_subtask_is_replayed_by_the_command_that_eval_prints(skillweave, copy):
    copy.task_file.write_text(copy.task_file.read_text().replace("limit_s: 22", "limit_s: 1"))
    shutil.rmtree(copy.folder.policies / "place")
    where = (copy.task_file, "--data", copy.folder.root.parent)
    printed = skillweave(
        "eval", *where, "--subtask", "unscrew", "--episodes", 1, "--seed", 5
    ).stdout
    *_, failure, command = printed.splitlines()
    assert failure.startswith("Seed 5, unscrew: ")
    *_, again, page = skillweave(*shlex.split(command)[1:]).stdout.splitlines()
    assert again == failure and "<video" in Path(page.strip()).read_text()
    saved = json.loads(Path(page.strip()).with_name("results.json").read_text())
    assert saved["only"] == ["unscrew"] and [*saved["rollouts"][0]["achieved"]] == ["unscrew"]
