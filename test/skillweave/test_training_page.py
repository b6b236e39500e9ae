"""The episodes that training leaves out, and the page that it makes of them."""

import numpy as np
import pytest
from playwright.sync_api import expect
from safetensors.numpy import load_file

from made_up_task import made_up_task, steps
from piped import TINY
from skillweave import train
from skillweave.project import Project
from skillweave_collect.steps import write_episode
from skillweave_policy.assessment import ASSESSMENT_FILE, Assessment, motion_missed
from skillweave_policy.skills import SkillRecord, copy_skill


def shifted(step, across, joints):
    masks = {
        name: {c: np.roll(m, across, 1) for c, m in v.items()} for name, v in step["masks"].items()
    }
    images = {camera: np.roll(image, across, 1) for camera, image in step["images"].items()}
    moved = {key: step[key] + joints for key in ("joints", "commands")}
    return {"images": images, "masks": masks} | moved


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The block begins on the left just once. The episode left out has its joints elsewhere."""
    data = made_up_task(tmp_path_factory.mktemp("page"))
    task = Project(data.task, data.robot, data.folder, TINY, TINY)
    for index, across in enumerate([0, 5, 6, 7, 8, 9, 10, 11, 12]):
        joints = 0.5 * (index == 7) + 0.001 * index
        write_episode(task, "push", (shifted(step, across, joints) for step in steps(10)))
    train(task, TINY, name="first")
    return task.folder.trainings / "first"


def test_an_episode_left_out_shapes_no_network_but_is_still_a_start(run):
    found, record = Assessment.load(run / "push"), SkillRecord.load(run / "push")
    assert found.left_out.tolist() == ["push/episode_00007"] and found.commands[:, 1].min() > 0.35
    assert len(record.start_states) == len(found.starts) == 9
    centre = load_file(run / "push/weights.safetensors")["state_scale.mean"]
    assert centre[1] < -0.01  # the one left out would lift it by 0.05
    band = record.joint_band
    assert np.subtract(band.lowest[-1], band.lowest[0]) == pytest.approx([0.18, -0.09], abs=1e-3)


def test_the_page_shows_each_part_and_says_where_demonstrations_lack(run, browser):
    requests = []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto((run / "page.html").as_uri())
        expect(page.locator("#push ul")).to_contain_text(
            "with the block on the left of its range in the top camera: 1 of 9"
        )
        expect(page.locator("#push ul")).to_contain_text("found poorly in the side camera")
        expect(page.locator("#push ul")).not_to_contain_text("on the right")
        missed = Assessment.load(run / "push").missed[0]
        expect(page.locator(".missed")).to_have_text(f"Motion missed: {missed:.2f}")
        expect(page.locator("figcaption", has_text="IoU")).to_have_count(2)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 7
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def test_the_labs_pictures_are_not_handed_on_with_a_skill(run, tmp_path):
    copy_skill(run / "push", tmp_path)
    assert (tmp_path / "skill.json").exists() and not (tmp_path / ASSESSMENT_FILE).exists()


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_policy_that_does_a_share_of_the_motion_misses_the_rest(share):
    rng = np.random.default_rng(0)
    before, motion = rng.normal(size=(5, 3)), rng.normal(size=(5, 4, 3)) * [1, 0.1, 0]
    sampled, shown = (before[:, None] + part * motion for part in (share, 1))
    missed = motion_missed(sampled[:, None], shown, before, np.full(3, 0.005))
    assert missed == pytest.approx(1 - share)
