"""Episodes and masks from arrays."""

import numpy as np
import pytest
from PIL import Image

from made_up_task import CAMERAS, block, made_up_task, steps
from skillweave.labelling import Labeller
from skillweave_collect.labelling.imported import add_masks
from skillweave_collect.labelling.png_masks import import_png_masks
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_collect.steps import write_episode
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.masks import load_masks


@pytest.fixture
def data(tmp_path):
    return made_up_task(tmp_path)


def test_steps_come_back_as_frames_with_their_masks(data):
    paths = [write_episode(data, "push", iter(steps(count))) for count in (4, 6)]
    assert [path.name for path in paths] == ["episode_00000", "episode_00001"]
    frames = list(read_frames(paths[1], data.robot))
    masks = load_masks(data.folder.masks(paths[1]), paths[1], data.robot)
    np.testing.assert_allclose(np.diff([frame.stamp for frame in frames]), 0.1, atol=1e-6)
    for frame, step in zip(frames, steps(6), strict=True):
        np.testing.assert_array_equal(frame.joints, step["joints"])
        np.testing.assert_array_equal(frame.commands, step["commands"])
        for camera, image in frame.images.items():
            np.testing.assert_array_equal(image, step["images"][camera])
            found = masks.at(camera, frame.stamp, "block")
            np.testing.assert_array_equal(found > 0, step["masks"]["block"][camera])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"joints": [0.0]}, r"Step 2: joints has the shape \(1,\)"),
        ({"commands": [0, np.nan]}, "Step 2: commands must be an array of finite"),
        ({"joints": [90, 0]}, "range"),
        ({"action": [0, 0]}, "Step 2 must be a mapping with the keys"),
        ({"images": {"top": np.zeros((24, 32, 3), np.uint8)}}, r"keys \['top', 'side'\]"),
        ({"images": dict.fromkeys(["top", "side"], np.zeros((24, 32, 3)))}, "is float64"),
        ({"images": dict.fromkeys(["top", "side"], np.zeros((9, 9, 3), np.uint8))}, "unlike"),
        ({"masks": {"cup": {}}}, r"keys \['block'\], not \['cup'\]"),
        ({"masks": {"block": dict.fromkeys(["top", "side"], np.ones((32, 24)))}}, "proportions"),
    ],
)
def test_a_bad_step_is_named_and_nothing_is_written(data, change, words):
    given = steps(4)
    given[2] |= change
    with pytest.raises(SkillWeaveError, match=words):
        write_episode(data, "push", given)
    assert [path.name for path in data.folder.root.rglob("*") if path.is_file()] == [".lock"]


def test_masks_made_elsewhere_need_one_entry_for_each_frame(data):
    episode = write_episode(data, "push", steps(5, masks=False))
    halved = [
        {"block": {camera: block(camera, tick)[::2, ::2] for camera in data.robot.cameras}}
        for tick in range(6)
    ]
    for wrong, words in ((halved[:3], "5 frames, .* only 3"), (halved, "5 frames, .* more")):
        with pytest.raises(SkillWeaveError, match=words):
            add_masks(data, episode, wrong)
    masks = load_masks(add_masks(data, "push/episode_00000", halved[:5]), episode, data.robot)
    last = masks.at("side", masks.stamps("side")[4], "block")
    np.testing.assert_array_equal(last > 0, halved[4]["block"]["side"])


def test_label_replaces_imported_masks_only_when_asked(data, tmp_path):
    episode = write_episode(data, "push", steps(4))
    click = Prompt(episode="push/episode_00000", camera="top", object="block", at=(0.5, 0.5))
    Prompts(prompts=[click]).save(data.folder.prompts)
    before = data.folder.masks(episode).read_bytes()
    Labeller(data).run()
    assert data.folder.masks(episode).read_bytes() == before and data.folder.contact_sheet.exists()
    assert Labeller(data, "sam2").due() == {episode: "sam2"}
    with pytest.raises(SkillWeaveError, match=r"imported masks .* lack one of the task's objects"):
        Labeller(made_up_task(tmp_path, objects=["block", "cup"])).run()


def test_masks_come_from_png_files_of_any_kind_in_numerical_order(data, tmp_path):
    episode = write_episode(data, "push", steps(11, masks=False))
    for camera in data.robot.cameras:
        (folder := tmp_path / "png/push/episode_00000/block" / camera).mkdir(parents=True)
        for tick in range(11):
            mask = np.uint8(block(camera, tick))
            opaque, cut_out = (
                np.dstack([mask] * 3 + [mask | 255]),
                np.dstack([mask | 9] * 3 + [mask]),
            )
            pixels = [mask, np.uint16(mask), opaque, cut_out][tick % 4]
            Image.fromarray(pixels).save(folder / f"frame_{tick}.png")
    assert import_png_masks(data, tmp_path / "png") == [episode]
    masks = load_masks(data.folder.masks(episode), episode, data.robot)
    for tick, stamp in enumerate(masks.stamps("side")):
        np.testing.assert_array_equal(masks.at("side", stamp, "block") > 0, block("side", tick))

    (folder / "frame_10.png").write_text("not a picture")
    with pytest.raises(SkillWeaveError, match=r"frame_10\.png cannot be read"):
        import_png_masks(data, tmp_path / "png")
    (folder / "frame_4.png").unlink()
    with pytest.raises(SkillWeaveError, match=r"frame_5\.png should be number 4"):
        import_png_masks(data, tmp_path / "png")


@pytest.mark.parametrize("size", [(2, 3), (9, 8), (15, 17)])
def test_masks_of_any_size_read_back(tmp_path, size):
    data = made_up_task(tmp_path, objects=["block", "cup"])
    cup, block = np.random.default_rng(0).random((2, *size)) < 0.5
    masks = {"cup": dict.fromkeys(CAMERAS, cup), "block": dict.fromkeys(CAMERAS, block)}
    images = dict.fromkeys(CAMERAS, np.zeros((*size, 3), np.uint8))
    episode = write_episode(
        data, "push", [s | {"images": images, "masks": masks} for s in steps(2)]
    )
    stored = load_masks(data.folder.masks(episode), episode, data.robot)
    np.testing.assert_array_equal(stored.at("top", last := stored.stamps("top")[1], "cup") > 0, cup)
    with pytest.raises(SkillWeaveError, match="no cup mask for the top image"):
        stored.at("top", last + 0.05, "cup")
    assert [file.name for file in episode.glob("*.mcap")] == ["episode_00000_0.mcap"]
    assert "episode_00000_0.mcap" in (episode / "metadata.yaml").read_text()
