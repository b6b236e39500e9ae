"""A pinhole camera on the tool looks down at a ball, and gives the true answers."""

import numpy as np
import pytest
import torch

from skillweave_policy.preset.augmentations import MissObject
from skillweave_policy.training.augmentation.misses import Misses
from skillweave_policy.training.parallax import fit_parallax

EPISODES, TICKS, RATE_HZ = 12, 120, 30
HELD_FROM = 80  # ticks
AXES = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1.0]])  # the tool's, a row each


def geometry_of(ball, positions):
    x, y, depth = ((ball - positions) @ AXES.T).T
    size = 0.02 / depth
    return np.column_stack([depth > 0, size, x / depth, y / depth, size / 2, size / 2])


@pytest.fixture(scope="module")
def takes():
    """The ball's places, the tool's poses and the rows' numbers. Each take ends by carrying it."""
    rng, time = np.random.default_rng(0), np.arange(TICKS)[:, None] / RATE_HZ
    balls, positions = [], []
    for _ in range(EPISODES):
        path = (0, 0, 0.25) + 0.06 * np.sin(time * rng.uniform(1, 3, 3) + rng.uniform(0, 6, 3))
        is_held = np.arange(TICKS)[:, None] >= HELD_FROM
        balls.append(is_held * (path - path[HELD_FROM]))
        positions.append(path)
    tool = np.column_stack([np.vstack(positions), np.tile(AXES[:2].ravel(), (EPISODES * TICKS, 1))])
    return np.vstack(balls), tool, np.tile(np.arange(TICKS), EPISODES)


def test_a_miss_shows_the_object_as_the_camera_would_see_it_from_there(takes):
    balls, tool, position = takes
    geometry = geometry_of(balls, tool[:, :3])
    parallax = fit_parallax(geometry, tool, position, RATE_HZ)
    assert parallax.is_free[position < 60].all() and not parallax.is_free[position > 110].any()

    torch.manual_seed(0)
    misses = Misses({0: parallax}, MissObject(share=1), torch.device("cpu"))
    columns = (torch.tensor(each, dtype=torch.float32) for each in (tool, geometry[:, None]))
    steps, seen = (each.numpy() for each in misses.draw(torch.arange(len(tool)), *columns))
    assert not steps[~parallax.is_free].any()
    true, early = geometry_of(balls, tool[:, :3] + steps), position < 60
    error, change = (np.abs(each - true)[early].mean() for each in (seen[:, 0], geometry))
    assert change > 0.02 and error < 0.1 * change


def test_a_mask_that_the_tool_does_not_explain_gets_no_misses(takes):
    balls, tool, position = takes
    unrelated = geometry_of(balls, np.roll(tool[:, :3], TICKS, axis=0))
    assert not fit_parallax(unrelated, tool, position, RATE_HZ).is_free.any()
