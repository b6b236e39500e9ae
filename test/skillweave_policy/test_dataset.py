"""The training cache: what is read again, and what comes out of it."""

import cv2
import numpy as np
import pytest

from made_up_task import CAMERAS, made_up_task, steps
from skillweave import write_episode
from skillweave_policy.canvas import Canvas
from skillweave_policy.skills import UNTRAINED_TIMING
from skillweave_policy.training.dataset import DatasetSource
from skillweave_policy.training.episode_cache import EpisodeCache
from skillweave_policy.training.pictures import Pictures


def load(data):
    canvas = Canvas(32, 32)
    return DatasetSource(
        data.folder, "push", data.robot, ["block"], canvas, UNTRAINED_TIMING
    ).load()


def test_only_an_episode_that_has_changed_is_read_again(tmp_path, monkeypatch):
    data, read, write = made_up_task(tmp_path), [], EpisodeCache.write
    monkeypatch.setattr(EpisodeCache, "write", lambda *job: (read.append(job[1][0]), write(*job)))
    first, second, third = (write_episode(data, "push", steps(count)) for count in (10, 12, 14))
    whole = load(data)
    images, rows = whole.images[:], whole.episode_rows

    excluded = data.folder.exclude(second, "A test.")
    np.testing.assert_array_equal(load(data).images[:], images[np.r_[rows[0], rows[2]]])
    data.folder.include(excluded)
    np.testing.assert_array_equal(load(data).future, whole.future)
    assert read == [first, second, third]

    (data.folder.cache / "push" / third.name / "masks").write_bytes(b"cut short")
    assert load(data).masks[-1].any() and read[3:] == [third]
    second.rename(tmp_path / "gone")
    load(data)
    assert not (data.folder.cache / "push" / second.name).exists()


def test_large_jpegs_give_what_a_rollout_would_see(tmp_path):
    data = made_up_task(tmp_path, {name: f"{t}/compressed" for name, t in CAMERAS.items()})
    coarse = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
    picture = cv2.resize(coarse, (640, 480), interpolation=cv2.INTER_CUBIC)
    made = steps(10)
    for tick, step in enumerate(made):
        step["images"] = dict.fromkeys(CAMERAS, np.roll(picture, 3 * tick, axis=1))
        step["masks"] = {"block": dict.fromkeys(CAMERAS, picture[..., 0] > 128)}
    for _ in range(2):
        write_episode(data, "push", made)
    error = load(data).images[0, 0].astype(int) - Canvas(32, 32).holding(picture)
    assert np.abs(error).mean() < 2


@pytest.mark.parametrize("channels", [3, 0])
def test_pictures_are_indexed_as_an_array_is(tmp_path, channels):
    rng = np.random.default_rng(0)
    stored = rng.integers(256, size=(2, 5, channels, 2, 4), dtype=np.uint8)
    for number, part in enumerate(stored):
        part.tofile(tmp_path / str(number))
    places = rng.integers((2, 5), size=(7, 2))
    pictures = Pictures([tmp_path / "0", tmp_path / "1"], places, stored.shape[2:])
    array, rows, every = stored[*places.T], np.array([6, 0, 6]), slice(None)
    for index in (
        *(-1, (2, every, 1), slice(1, None, 2), (every, every, 0), rows, rows[:0]),
        *(np.arange(7) > 4, (rows, every, 1), (rows, every, np.array([0, 1, 1]))),
    ):
        np.testing.assert_array_equal(pictures[index], array[index], strict=True)
