"""Which changes make masks due, and that masks and clicks stay with their pictures.

In SAM's place, a finder takes whatever is bright, and notes the examples that it was shown.
"""

import os
import shutil

import numpy as np
import pytest

from made_up_task import CAMERAS, made_up_task, steps
from skillweave.labelling import Labeller
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_collect.steps import write_episode
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.masks import EpisodeMasks, load_masks

SWAPPED = {"top": CAMERAS["side"], "side": CAMERAS["top"]}
REORDERED = dict(reversed(CAMERAS.items()))
RENAMED = {"above": CAMERAS["top"], "side": CAMERAS["side"]}


class BrightParts:
    def finder(self, examples):
        for image, (x, y) in examples[0]:
            assert image[int(24 * y), int(32 * x), 0], "The click has missed the block."
        return lambda image, size: np.uint8(image[None, ..., 0] > 128)


def click(data, index, camera, seconds=0):
    at = (0.2, 0.25 if camera == "top" else 0.75)
    where = {"episode": f"push/episode_{index:05d}", "camera": camera, "object": "block"}
    file = Prompts.load(data.folder.prompts)
    prompts = [*file.prompts, Prompt(**where, seconds=seconds, at=at)]
    file.replacing(prompts).save(data.folder.prompts)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(Labeller, "_load", lambda *_: BrightParts())
    data = made_up_task(tmp_path)
    for _ in range(3):
        write_episode(data, "push", steps(3, masks=False))
    for camera in CAMERAS:
        click(data, 0, camera)
    Labeller(data, stride=1).run()
    return data


def assert_paired(data):
    for episode in data.episodes():
        masks = load_masks(data.folder.masks(episode), episode, data.robot)
        for frame in read_frames(episode, data.robot):
            for camera, image in frame.images.items():
                found = masks.at(camera, frame.stamp, "block")
                np.testing.assert_array_equal(found > 0, image[..., 0] > 128)


def as_format_1(data):
    """With the digests that release 0.1.0 takes of these clicks, its model and a stride of 1."""
    for episode in data.episodes():
        path = data.folder.masks(episode)
        with np.load(path) as file:
            content = {key: file[key] for key in file if key != "record"}
        about = {"episode": EpisodeMasks(path).episode, "objects": ["block"], "doubts": []}
        about |= {"format_version": 1, "recipe": "sam2 213ea425c1ad3791 d77cad709c66e37a"}
        np.savez(path, **content | about)


@pytest.mark.parametrize("cameras", [SWAPPED, REORDERED, RENAMED])
def test_masks_and_clicks_follow_their_cameras(data, tmp_path, cameras):
    changed = made_up_task(tmp_path, cameras)
    assert Labeller(changed).due() == {}
    assert_paired(changed)
    new = write_episode(data, "push", steps(3, masks=False))
    assert list(Labeller(changed).due()) == [new]
    Labeller(changed, stride=1).run()
    assert_paired(changed)
    assert Labeller(changed).due() == Labeller(data).due() == {}


def test_the_clicks_of_an_unlabelled_example_follow_their_cameras(data, tmp_path):
    data.folder.masks(data.folder.exclude(data.episodes()[0], "An example.")).unlink()
    write_episode(data, "push", steps(3, masks=False))
    Labeller(swapped := made_up_task(tmp_path, SWAPPED), stride=1).run()
    assert_paired(swapped)


def test_masks_of_other_pictures_are_refused_and_due(data, tmp_path):
    one_camera = made_up_task(tmp_path, {"top": CAMERAS["top"]})
    assert Labeller(one_camera).due() == {}
    first, second, third = data.episodes()
    Labeller(one_camera, "sam2", stride=2).run()
    with pytest.raises(SkillWeaveError, match="no masks for the side camera"):
        load_masks(data.folder.masks(first), first, data.robot)
    assert len(Labeller(data).due()) == 3
    shutil.copy(data.folder.masks(second), data.folder.masks(third))
    with pytest.raises(SkillWeaveError, match="another recording"):
        load_masks(data.folder.masks(third), third, one_camera.robot)
    assert list(Labeller(one_camera).due()) == [third]


@pytest.mark.parametrize("moved", [["episodes"], ["episodes", "masks"]])
def test_a_renamed_subtask_keeps_its_masks_and_its_clicks(data, tmp_path, moved):
    for folder in moved:
        (data.folder.root / folder / "push").rename(data.folder.root / folder / "shove")
    renamed = made_up_task(tmp_path, subtask="shove")
    assert Labeller(renamed).due() == {}
    Labeller(renamed).run()
    assert_paired(renamed)
    assert len(Prompts.load(data.folder.prompts).of("shove/episode_00000")) == 2


def test_a_click_makes_only_its_own_episode_due(data, capsys):
    first, *others = data.episodes()
    click(data, 0, "top", seconds=0.1)
    assert list(Labeller(data).due()) == [first]
    Labeller(data).run()
    assert EpisodeMasks(data.folder.masks(first)).recipe.stride == 1
    assert "2 episodes keep masks from earlier clicks" in capsys.readouterr().err
    assert list(Labeller(data, refresh=True).due()) == others
    assert Labeller(data, "sam2").due() == {}
    assert len(Labeller(data, "sam2", stride=2).due()) == 3


def test_deleting_the_clicked_episode_leaves_the_others(data):
    shutil.rmtree(data.episodes()[0])
    Labeller(data).run()
    assert Labeller(data).due() == {}
    write_episode(data, "push", steps(3, masks=False))
    with pytest.raises(SkillWeaveError, match="no example of the block in the top view"):
        Labeller(data).run()


def test_format_1_masks_stay_until_their_pictures_are_in_doubt(data, tmp_path):
    as_format_1(data)
    assert Labeller(data).due() == Labeller(data, "sam2", stride=1).due() == {}
    assert_paired(made_up_task(tmp_path, RENAMED))
    first, *_ = data.episodes()
    for cameras in (REORDERED, RENAMED):
        assert set(Labeller(made_up_task(tmp_path, cameras)).due()) <= {first}
    with pytest.raises(SkillWeaveError, match="no masks for the top camera"):
        load_masks(data.folder.masks(first), first, made_up_task(tmp_path, SWAPPED).robot)
    assert len(Labeller(made_up_task(tmp_path, SWAPPED)).due()) == 3
    click(data, 0, "top", seconds=0.1)
    assert list(Labeller(data).due()) == [first]
    Labeller(data).run()
    assert EpisodeMasks(data.folder.masks(first)).recipe.stride == 1


def test_an_episode_with_a_latin1_name_is_on_the_contact_sheet(data):
    last = data.episodes()[-1]
    last.rename(last.with_name(os.fsdecode(b"caf\xe9")))
    Labeller(data).run()
    assert 'src="push/caf%E9.jpg"' in data.folder.contact_sheet.read_text()
