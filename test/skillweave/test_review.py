"""The Review tab in a real browser, without a graph."""

import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from made_up_console import opened, serving
from recordings import records, streams
from skillweave.console.review import Review
from skillweave.project import Project
from skillweave_collect.labelling.episodes import store_masks
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.episode import CORRECTION, read_frames
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.mask_record import Recipe, Segmenter
from skillweave_core.settings import MAX_FILE_BYTES

expect.set_options(timeout=30_000)
FIRST = "reach/episode_00000"


@pytest.fixture
def project(tmp_path):
    project = Project.open("nut", tmp_path)
    for index, notes in enumerate([{}, {CORRECTION: "yes"}]):
        with writing_episode(project.folder.episode("reach", index), notes) as bag:
            for record in records(streams(project.robot, seconds=3, camera_hz=10)):
                bag.write(record)
    return project


@pytest.fixture
def review(project):
    return Review(project.task, project.robot, project.folder, is_locked=False)


@pytest.fixture
def page(browser, review):
    with serving(review, None) as port, opened(browser, port) as page:
        page.wait_for_function("() => video.readyState > 1")
        yield page


def point_at(page, across, down):
    box = page.locator("#marks").bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])


def click_at(page, across, down):
    point_at(page, across, down)
    page.mouse.down()
    page.mouse.up()


@pytest.mark.realtime
def test_prompts_are_made_only_on_purpose_and_are_listed_completed_and_removed(page, project):
    path = project.folder.prompts
    click_at(page, 0.75, 0.25)
    page.wait_for_function("() => video.currentTime > 0")
    assert not path.exists()

    page.evaluate("video.pause(); video.currentTime = 1")
    page.wait_for_function("() => !video.seeking")
    wrist, external = (page.locator("#coverage tr", has_text=c) for c in ("wrist", "external"))
    wrist.first.get_by_role("button", name="Mark").click()
    click_at(page, 0.25, 0.5)  # in the other camera's view
    click_at(page, 0.75, 0.25)
    expect(page.locator("#marks path")).to_have_count(1)
    (click,) = Prompts.load(path).prompts
    assert (click.episode, click.camera, click.object, click.seconds) == (FIRST, "wrist", "nut", 1)
    assert click.at == pytest.approx((0.5, 0.25), abs=0.01)
    expect(page.locator("#episodes li").first).to_contain_text("1 prompt")
    expect(page.locator("#instruction")).to_contain_text("still missing")

    external.first.get_by_role("button", name="never sees it").click()
    expect(external.first).to_contain_text("never seen")
    assert Prompts.load(path).unseen == {"external": ("nut",)}
    external.first.get_by_role("button", name="Mark").click()
    point_at(page, 0.1, 0.2)
    page.mouse.down()
    point_at(page, 0.3, 0.7)
    page.mouse.up()
    expect(page.locator("#prompts tr")).to_have_count(2)
    assert Prompts.load(path).unseen == {}

    page.locator("#prompts tr", has_text="wrist").get_by_role("button", name="Remove").click()
    expect(wrist.first).to_contain_text("missing")
    (box,) = Prompts.load(path).prompts
    assert box.at == pytest.approx((0.2, 0.2, 0.6, 0.7), abs=0.01)

    page.get_by_role("button", name="episode_00001").click()
    expect(external.first).to_contain_text(f"from {FIRST}")
    project.folder.episode("reach", 0).rename(project.folder.root / "elsewhere")
    page.locator("#strays").get_by_role("button", name="Remove").click()
    expect(page.locator("#strays tr")).to_have_count(0)
    assert Prompts.load(path).prompts == ()


@pytest.mark.realtime
def test_it_marks_corrections_shows_new_masks_and_excludes(page, project):
    folder, episode = project.folder, project.folder.episode("reach", 0)
    expect(page.locator("#episodes li")).to_have_text([FIRST, "reach/episode_00001correction"])
    expect(page.locator("#findings")).to_contain_text("No masks yet")
    masks = np.zeros((len(project.task.objects), 16, 24), np.uint8)
    masks[0, :, :12] = 255
    labelled = [
        (camera, stamp, masks)
        for frame in read_frames(episode, project.robot, checked=False)
        for camera, stamp in frame.image_stamps.items()
    ]
    is_outlined = """() => {
        const pen = new OffscreenCanvas(video.videoWidth || 1, 360).getContext("2d");
        pen.drawImage(video, 0, 0);
        const down = [...pen.getImageData(269, 0, 1, 360).data].filter((_, at) => at % 4 == 1);
        return Math.min(...down) > 150;
    }"""
    assert not page.evaluate(is_outlined)
    store_masks(project, episode, labelled, Recipe(segmenter=Segmenter.IMPORTED))
    page.wait_for_function(is_outlined)
    assert len([*folder.cache.rglob("*.mp4")]) == 1

    page.get_by_role("button", name="Exclude").click()
    expect(page.locator("#findings")).to_contain_text("Excluded in review.")
    (excluded,) = folder.episodes("reach", "excluded")
    excluded.rename(excluded.with_name('<img src=x onerror="alert(1)">&a'))
    expect(page.locator("#episode")).to_have_text('reach/<img src=x onerror="alert(1)">&a')
    page.get_by_role("button", name="Include").click()
    expect(page.get_by_role("button", name="Exclude", exact=True)).to_be_visible()
    assert len(folder.episodes("reach")) == 2


@pytest.mark.realtime
def test_an_episode_plays_before_its_video_is_made_and_goes_on_from_there(
    browser, review, monkeypatch
):
    may_encode, make_video = threading.Event(), review.video
    monkeypatch.setattr(review, "video", lambda name: may_encode.wait(60) and make_video(name))
    with serving(review, None) as port, opened(browser, port) as page:
        page.evaluate("() => { video.onseeking = () => (window.joinedAt ??= video.currentTime) }")
        page.get_by_role("button", name="Play").click()
        expect(page.locator("#preview")).to_be_visible()
        assert page.evaluate("[preview.naturalHeight, video.readyState]") == [360, 0]
        may_encode.set()
        expect(page.locator("#video")).to_be_visible()
        page.wait_for_function("() => window.joinedAt > 0")


def test_prompts_are_refused_before_their_file_is_too_long_to_read(project, review):
    path = project.folder.prompts
    prompt = Prompt(episode=FIRST, camera="wrist", object="nut", at=(0.5, 0.5))
    Prompts(prompts=[prompt.model_copy(update={"episode": "a"})]).save(path)
    filler = prompt.model_copy(update={"episode": "a" * (1 + MAX_FILE_BYTES - path.stat().st_size)})
    Prompts(prompts=[filler]).save(path)
    assert path.stat().st_size == MAX_FILE_BYTES
    with pytest.raises(SkillWeaveError, match="Remove some prompts"):
        review.prompting.add(prompt)
    assert Prompts.load(path).prompts == (filler,)


@pytest.mark.realtime
def test_a_task_without_objects_asks_for_neither_masks_nor_prompts(browser, project):
    blind = project.task.subtasks[0].model_copy(update={"objects": (), "vision": "raw"})
    task = project.task.model_copy(update={"subtasks": (blind,)})
    review = Review(task, project.robot, project.folder, is_locked=False)
    with serving(review, None) as port, opened(browser, port) as page:
        page.wait_for_function("() => video.readyState > 1")
        assert page.locator("#prompting").is_hidden() and page.locator("#findings").is_hidden()


@pytest.mark.realtime
def test_an_episode_is_cut_where_the_video_stands(browser, project):
    task = project.narrowed(["reach", "place"]).task
    review = Review(task, project.robot, project.folder, is_locked=False)
    with serving(review, None) as port, opened(browser, port) as page:
        page.wait_for_function("() => video.readyState > 1")
        page.get_by_role("button", name="Cut here").click()
        expect(page.locator("#notice")).to_contain_text("too short")
        page.evaluate("video.currentTime = 2")
        page.get_by_role("button", name="Cut here").click()
        expect(page.locator("#episode")).to_have_text("place/episode_00000")
    assert len([*read_frames(project.folder.episode("place", 0), project.robot)]) in (9, 10)
