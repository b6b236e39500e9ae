import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from paths import DATA
from piped import TINY, pipeline
from recordings import streams, write_bag
from skillweave import train
from skillweave.evaluation.comparison import Comparison
from skillweave.evaluation.results import Rollout
from skillweave.labelling import Labeller
from skillweave.project import load_preset, load_robot
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.episode import read_frames
from skillweave_core.files import fingerprint
from skillweave_core.masks import EpisodeMasks
from skillweave_policy.canvas import Canvas
from skillweave_policy.cards import PolicyCard
from skillweave_policy.monitors.view import detail
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.skills import SkillRecord
from skillweave_policy.training.dataset import DatasetSource
from skillweave_policy.training.diffusion import PolicyTrainer
from skillweave_policy.training.task import TaskTrainer
from skillweave_policy.training_runs import TrainingRuns


def source(project, subtask):
    preset = load_preset(str(TINY))
    return DatasetSource(
        project.folder, subtask, project.robot, project.task.objects, Canvas(32, 32), preset.timing
    )


def test_untrained_policies_are_reported_as_failing(made):
    result = made[1]
    assert result["end_to_end"] == result["composition_efficiency"] == 0
    assert list(result["subtasks"]) == ["reach", "unscrew", "place"]
    assert result["subtasks"]["unscrew"] == 0 and result["policies"]["run"] == "run_1"


def test_a_skill_without_masks_learns_what_a_blocked_view_is_too(copy):
    limits = SkillRecord.load(copy.folder.policies / "reach").least_detail
    frame, *_ = read_frames(copy.folder.episodes("reach")[0], copy.robot)
    assert all(0 < limits[camera] < detail(image) for camera, image in frame.images.items())


def test_only_guided_fingers_are_predicted_as_offsets(copy):
    cards = (PolicyCard.load(copy.folder.policies / n, copy.robot) for n in ("unscrew", "place"))
    assert [card.model.hand_offsets for card in cards] == [True, False]


def test_episodes_run_at_30_hz_with_masks_that_fit_their_images(copy):
    episode = copy.folder.episodes("unscrew")[0]
    frames, masks = list(read_frames(episode, copy.robot)), EpisodeMasks(copy.folder.masks(episode))
    np.testing.assert_allclose(np.diff([frame.stamp for frame in frames]), 1 / 30, atol=1e-5)
    for frame in frames[::20]:
        nut = frame.images["wrist"][masks.at("wrist", frame.stamp, "nut") > 0].astype(int)
        assert len(nut) > 50 and (nut[:, 0] > 4 * nut[:, 2]).all()


def test_a_training_row_is_labelled_with_the_commands_that_follow_it(copy):
    data = source(copy, "reach").load()
    frames = list(read_frames(copy.folder.episodes("reach")[0], copy.robot))
    index = int(np.argmin([np.abs(frame.joints - data.joints[15]).max() for frame in frames]))
    following = [frame.commands for frame in frames[index + 1 : index + 13]]
    np.testing.assert_allclose(data.future[15], following, atol=1e-4)
    assert data.remaining_s[15] == pytest.approx(frames[-1].stamp - frames[index].stamp)


def test_a_second_run_redoes_only_what_is_missing(skillweave, copy):
    def times():
        kinds = "episodes/**/*.*", "policies/**/*.*", "masks/*/*"
        files = [path for kind in kinds for path in copy.folder.root.glob(kind)]
        return {path: path.stat().st_mtime_ns for path in files}

    before = times()
    shutil.rmtree(copy.folder.policies / "place")
    pipeline(skillweave, copy.folder.root.parent)
    changed = [path for path, time in times().items() if before[path] != time]
    assert TrainingRuns(copy.folder).names() == ["run_1"]
    assert changed and all(copy.folder.policies / "place" in path.parents for path in changed)


def test_changed_demonstrations_leave_no_stale_cache_or_policy(skillweave, copy):
    rows = len(source(copy, "reach").load())
    card = (copy.folder.policies / "reach/skill.json").read_text()
    where = (copy.task_file, "--data", copy.folder.root.parent)
    skillweave("collect", *where, "--subtask", "reach", "--demonstrations", 3)
    assert (
        "skillweave label" in skillweave("train", *where, "--preset", TINY, succeeds=False).stderr
    )
    skillweave("label", *where)
    trainer = TaskTrainer(copy.task, copy.robot, copy.folder, load_preset(str(TINY)), seed=0)
    trainer.train(copy.task.subtasks[:1])
    assert len(source(copy, "reach").load()) > rows
    retrained = json.loads((copy.folder.policies / "reach/skill.json").read_text())
    assert len(retrained["start_states"]) == len(json.loads(card)["start_states"]) + 1


def test_a_copy_with_new_file_times_is_not_trained_again(copy):
    for path in [*copy.folder.root.glob("episodes/*/*/*"), *copy.folder.root.glob("masks/*/*")]:
        path.touch()
    before = fingerprint(copy.folder.policies.iterdir())
    trainer = TaskTrainer(copy.task, copy.robot, copy.folder, load_preset(str(TINY)), seed=0)
    trainer.train(copy.task.subtasks)
    assert fingerprint(copy.folder.policies.iterdir()) == before


def test_one_changed_byte_of_a_bag_makes_its_cache_stale(copy):
    before = source(copy, "reach").fingerprint()
    bag = next(copy.folder.episodes("reach")[1].glob("*.mcap"))
    content = bytearray(bag.read_bytes())
    content[len(content) // 3] ^= 1
    bag.write_bytes(content)
    assert source(copy, "reach").fingerprint() != before


def test_the_contact_sheet_is_drawn_again_when_the_objects_swap_colours(copy):
    strip = copy.folder.masks(copy.folder.episodes("place")[0]).with_suffix(".jpg")
    before = strip.read_bytes()
    task = copy.task.model_copy(update={"subtasks": copy.task.subtasks[::-1]})
    Labeller(replace(copy, task=task)).run()
    assert strip.read_bytes() != before


def test_inpainting_removes_the_demonstrator_and_nothing_else(copy):
    plain = source(copy, "unscrew")
    recorded, painted = (replace(plain, is_inpainted=flag).load() for flag in (False, True))
    person = replace(plain, objects=["demonstrator"]).load().masks[::50, 0]
    change = np.abs(recorded.images[::50].astype(int) - painted.images[::50]).max(axis=-1)
    assert 0.01 < (person == 255).mean() < 0.5 and change[person == 255].mean() > 15
    assert np.percentile(change[person == 0], 90) <= 1


def test_a_comparison_measures_each_method_once_and_writes_its_tables(copy, monkeypatch):
    measured = []

    def measure(project, policies, chains, seeds, conditions):
        """Stands in for the rollouts, which the tests of `eval` cover. Only `mask` succeeds."""
        chain = project.subtasks(chains[0])
        visions = [SkillRecord.load(policies / s.name).vision for s in chain]
        measured.append((*visions, chain[0].steering.rule.use, conditions.changed_room))
        achieved = {s.name: vision == "mask" for s, vision in zip(chain, visions, strict=True)}
        late = Outcome(Code.TIME_LIMIT, "")
        return [[Rollout(seed, True, achieved, late, [], goal=seed < 7) for seed in seeds]]

    monkeypatch.setattr("skillweave.evaluation.comparison.measure", measure)
    project = replace(copy, task=copy.task.model_copy(update={"subtasks": copy.task.subtasks[:2]}))
    comparison = Comparison(project, load_preset(str(TINY)), range(10))
    comparison.run(2, sweep=True)
    assert {("inpaint", "finish", True), ("raw", "mask_paper", "paper", False)} <= set(measured)
    tables = (copy.folder.comparison / "tables.md").read_text()
    assert "| unscrew, changed room | raw | 0% | 0% to 28% | unscrew: time limit (10) |" in tables
    assert "with objects | 100% | 72% to 100% | 70% (40% to 89%) | 100% | 0, 0 |" in tables
    count = len(measured)
    next(copy.folder.comparison.glob("measured/*.json")).write_text('{"causes": {')
    comparison.run(2, sweep=True)
    assert len(measured) == count + 1


def test_damaged_weights_are_trained_again_but_new_safety_limits_cost_nothing(copy):
    (copy.folder.policies / "place/weights.safetensors").unlink()
    before = fingerprint([copy.folder.policies / "reach"])
    text = copy.robot_file.read_text().replace("[-2.042, 2.024]", "[-1.5, 1.5]")
    (tighter := copy.folder.root / "robot.yaml").write_text(
        text.replace("speed: 0.8", "speed: 0.3")
    )
    robot = load_robot(str(tighter))
    assert robot.ranges[1, 1] == 1.5
    TaskTrainer(copy.task, robot, copy.folder, load_preset(str(TINY)), 0).train(copy.task.subtasks)
    assert (copy.folder.policies / "place/weights.safetensors").exists()
    assert fingerprint([copy.folder.policies / "reach"]) == before


def test_a_replaced_policy_that_no_run_holds_is_kept(copy):
    shutil.rmtree(copy.folder.trainings)
    weights = (copy.folder.policies / "reach/weights.safetensors").read_bytes()
    trainer = TaskTrainer(copy.task, copy.robot, copy.folder, load_preset(str(TINY)), seed=1)
    trainer.train(copy.task.subtasks[:1])
    assert (copy.folder.policies / "reach/weights.safetensors").read_bytes() != weights
    assert next(copy.folder.replaced.glob("reach-*/weights.*")).read_bytes() == weights


def test_training_one_skill_leaves_the_others_and_an_interrupted_training_alone(copy):
    def others():
        return {p: p.read_bytes() for p in copy.folder.policies.glob("[ru]*/**/*.*")}

    before = others()
    (interrupted := copy.folder.cache / f"place-{'0' * 16}" / "whole.pt").parent.mkdir()
    interrupted.touch()
    train(copy, TINY, subtasks=["place"], seed=1)
    assert others() == before and interrupted.exists()
    place, unscrew = (SkillRecord.load(copy.folder.policies / n) for n in ("place", "unscrew"))
    assert place.mask_predictor != unscrew.mask_predictor
    assert (place.provenance.seed, len(place.provenance.episodes)) == (1, 2)
    assert place.provenance.preset["image_size"] == 32


def test_force_trains_what_is_up_to_date(copy):
    before = fingerprint([copy.folder.policies / "reach"])
    train(copy, TINY, subtasks=["reach"])
    assert fingerprint([copy.folder.policies / "reach"]) == before
    train(copy, TINY, subtasks=["reach"], force=True)
    assert fingerprint([copy.folder.policies / "reach"]) != before


def test_a_cut_off_cache_is_made_again(copy):
    whole = np.array(source(copy, "reach").load().future)
    for name in ("columns.npz", "*.json"):
        path = next((copy.folder.cache / "reach").glob(f"*/{name}"))
        path.write_bytes(path.read_bytes()[:50])
        np.testing.assert_array_equal(source(copy, "reach").load().future, whole)


def test_an_interrupted_retraining_leaves_all_the_old_models_in_use(copy, monkeypatch):
    trained, before = [], fingerprint(sorted(copy.folder.policies.iterdir()))
    uninterrupted = PolicyTrainer.train

    def interrupted_once(trainer, *arguments):
        trained.append(trainer.name)
        if trained == ["reach", "unscrew"]:
            raise KeyboardInterrupt
        return uninterrupted(trainer, *arguments)

    def retrain():
        trainer = TaskTrainer(copy.task, copy.robot, copy.folder, load_preset(str(TINY)), seed=1)
        trainer.train(copy.task.subtasks[:2])

    monkeypatch.setattr(PolicyTrainer, "train", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        retrain()
    assert fingerprint(sorted(copy.folder.policies.iterdir())) == before
    retrain()
    assert trained == ["reach", "unscrew", "unscrew"]
    seeds = [SkillRecord.load(copy.folder.policies / n).provenance.seed for n in trained[:2]]
    assert seeds == [1, 1]


def test_episodes_of_the_twin_and_of_a_robot_are_not_mixed(skillweave, copy):
    collect = ("collect", copy.task_file, "--data", copy.folder.root.parent)
    real = ("--backend", "real", "--arm-address", "127.0.0.1", "--hand-port", "unused")
    assert "is from the twin" in skillweave(*collect, *real, succeeds=False).stderr
    write_bag(copy.folder.episode("reach", 2), streams(copy.robot))
    assert "is not from the twin" in skillweave(*collect, succeeds=False).stderr


def test_the_number_of_a_deleted_episode_is_not_reused_while_a_click_names_it(copy):
    click = Prompt(
        episode="reach/episode_00007", camera="wrist", object="nut", seconds=0, at=(0, 0)
    )
    Prompts(prompts=[click]).save(copy.folder.prompts)
    assert [copy.folder.used_indices(name) for name in ("reach", "place")] == [{0, 1, 7}, {0, 1}]


def test_an_episode_moved_into_anothers_place_is_labelled_again(copy):
    first, second = copy.folder.episodes("reach")
    assert Labeller(copy).due() == {}
    shutil.rmtree(first)
    second.rename(first)
    assert Labeller(copy).due() == {first: "twin"}


def test_conflicting_writes_are_refused(skillweave, copy):
    collect = ("collect", copy.task_file, "--data", copy.folder.root.parent)
    with copy.folder.locked():
        assert "Another command" in skillweave(*collect, succeeds=False).stderr
    copy.task_file.write_text(copy.task_file.read_text().replace("teleop", "kinesthetic"))
    assert "is teleop, but the task file" in skillweave(*collect, succeeds=False).stderr


def test_without_pretrained_weights_the_pipeline_says_what_to_do_first(skillweave, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = skillweave("pipeline", "nut", "--data", tmp_path / "data", succeeds=False, **offline)
    assert "pretrained: null" in result.stderr
    assert not (tmp_path / "data").exists()


def test_the_version_is_that_of_the_latest_release_in_the_changelog(skillweave):
    released = re.search(r"## (\d\S+)", (DATA.parents[1] / "CHANGELOG.md").read_text())[1]
    assert skillweave("--version").stdout == f"SkillWeave {released}\n"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["eval", "nut"], "--bundled"),
        (["eval", "nuts"], "shipped tasks: "),
        (["label", "nut"], "skillweave collect"),
        (["collect", "nut", "--subtask", "grab"], "reach, unscrew, place"),
        (["collect", "nut", "--subtask", "reach", "--mode", "kinesthetic"], "reach is teleop"),
        (["replay", "bag", "--move", "--backend", "real"], "Name your task file"),
        (["run", "nut", "--bundled", "--backend", "moon"], "Use: sim"),
        (["run", "nut", "--bundled", "--backend", "real"], "--arm-address"),
        (["run", "nut", "--bundled", "--arm-address", "127.0.0.1"], "--backend real"),
        (["run", "nut", "--bundled", "--backend", "real", "--arm-address", "arm"], "IPv4"),
    ],
)
def test_mistakes_get_a_remedy(skillweave, tmp_path, arguments, remedy):
    assert remedy in skillweave(*arguments, "--data", tmp_path, succeeds=False).stderr
