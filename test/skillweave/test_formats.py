"""What a release stored opens for ever, and no damage to it gives anything but a clear error."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paths import DATA
from recordings import EPOCH, angles, picture
from skillweave.labelling import Labeller
from skillweave.project import Project, find_config
from skillweave_collect.labelling.episodes import store_masks
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_core.mask_record import Recipe
from skillweave_core.masks import EpisodeMasks
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml
from skillweave_core.task import Task
from skillweave_hw.hardware import Hardware
from skillweave_policy.mask_predictor import TaskMasks
from skillweave_policy.policies import PlanRequest, open_policy
from skillweave_policy.preset import Preset
from skillweave_policy.skills import SkillRecord, load_skills

STORED = DATA / "format1"
ODD_VALUES = ["", "[]", "{}", "null", "-1", "0", "1e999", "x", "[[1]]", "*a", "2020-13-45", "? [1]"]


@pytest.fixture(scope="module")
def stored():
    return Project.open(str(STORED / "task.yaml"), STORED)


def test_format_1_episodes_and_masks_open_whole(stored):
    episode = stored.episodes()[0]
    frames, masks = (
        [*read_frames(episode, stored.robot)],
        EpisodeMasks(stored.folder.masks(episode)),
    )
    assert len(frames) == 18 and Labeller(stored).due() == {}
    for time, frame in zip(np.arange(18) / 30, frames, strict=True):
        np.testing.assert_allclose(frame.joints, angles(stored.robot, time), atol=1e-5)
        np.testing.assert_array_equal(frame.images["front"], picture(time))
        mask = masks.at("front", EPOCH + time, "cup")
        np.testing.assert_array_equal(mask > 0, picture(time)[..., 0] > 128)


def plan_of(project):
    (skill,) = load_skills(project.robot, project.task.subtasks, project.folder.policies)
    images, home = {"front": picture(0)}, project.robot.home
    masks = {"cup": {"front": 255 * (picture(0)[..., 0] > 128).astype(np.uint8)}}
    request = PlanRequest("wave", 0, images, masks, home, np.tile(home, (4, 1)), 2, 0)
    plan = open_policy(skill).plan(request)
    predicted = TaskMasks([skill]).of_views("wave", images)["cup"]["front"]
    return [*plan.chunks[:, -1].ravel().tolist(), plan.remaining_s, predicted.mean() / 255]


def test_a_format_1_policy_keeps_its_start_states(stored):
    folder = stored.folder.policies / "wave"
    card, record = json.loads((folder / "model.json").read_text()), SkillRecord.load(folder)
    assert (record.start_states, record.start_views) == (card["start_states"], card["start_views"])
    assert record.objects == ["cup"] and len(record.start_states) == 2


def test_a_format_1_policy_plans_as_it_did(stored):
    expected = json.loads((STORED / "plan.json").read_text())
    np.testing.assert_allclose(plan_of(stored), expected, atol=1e-4)


def test_an_interrupted_labelling_keeps_the_last_masks(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    project = Project.open(str(tmp_path / "task.yaml"), tmp_path)
    episode = project.episodes()[0]

    def interrupted():
        yield "front", EPOCH, np.ones((1, 16, 24), np.uint8)
        raise KeyboardInterrupt

    before = project.folder.masks(episode).read_bytes()
    with pytest.raises(KeyboardInterrupt):
        store_masks(project, episode, interrupted(), Recipe(segmenter="twin"))
    assert project.folder.masks(episode).read_bytes() == before


def test_a_folder_survives_an_interruption_while_it_is_replaced(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "policy" / "old").mkdir(parents=True)
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "policy") as draft:
        draft.mkdir()
    assert [path.name for path in tmp_path.rglob("*")] == ["policy", "old"]


@pytest.mark.parametrize(
    ("path", "schema"),
    [
        (STORED / "task.yaml", Task),
        (STORED / "robot.yaml", Robot),
        (find_config("presets", "cpu"), Preset),
        (find_config("hardware", "default"), Hardware),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@settings(max_examples=60)
@given(data=st.data())
def test_a_garbled_file_gives_no_other_error(tmp_path_factory, path, schema, data):
    words = path.read_text().split(" ")
    filled = [index for index, word in enumerate(words) if word]
    index = data.draw(st.sampled_from(filled))
    ending = "\n" * words[index].count("\n")
    words[index] = data.draw(st.sampled_from(ODD_VALUES) | st.text(max_size=4)) + ending
    (garbled := tmp_path_factory.getbasetemp() / "garbled.yaml").write_text(" ".join(words))
    with suppress(SkillWeaveError):
        assert isinstance(load_yaml(garbled, schema), schema)


@pytest.mark.parametrize(
    "changes",
    [
        {"start_states": [[0.0], [1.0]]},
        {"start_views": {"cup": [[0.5, 0.5, 0.1]]}},
        {"start_views": {"cup": [[0.5], [0.5]]}},
        {"format_version": "1"},
    ],
)
def test_a_card_that_contradicts_itself_is_refused_by_name(stored, tmp_path, changes):
    shutil.copytree(stored.folder.policies, tmp_path, dirs_exist_ok=True)
    card = tmp_path / "wave" / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))
    with pytest.raises(SkillWeaveError, match=r"wave/model\.json"):
        load_skills(stored.robot, stored.task.subtasks, tmp_path)


@settings(max_examples=100)
@given(place=st.floats(0, 0.999), byte=st.integers(0, 255))
def test_damaged_masks_are_refused_or_unharmed(stored, tmp_path_factory, place, byte):
    content = bytearray(stored.folder.masks(stored.episodes()[0]).read_bytes())
    content[int(place * len(content))] = byte
    (damaged := tmp_path_factory.getbasetemp() / "damaged.npz").write_bytes(content)
    with suppress(SkillWeaveError):
        mask = EpisodeMasks(damaged).at("front", EPOCH, "cup")
        np.testing.assert_array_equal(mask > 0, picture(0)[..., 0] > 128)
