import numpy as np
import pytest

from skillweave_policy.monitors.view import detail
from skillweave_policy.training.calibration import least_detail, size_limits


@pytest.mark.parametrize("episodes", [2, 5, 20, 100])
def test_a_new_episode_seldom_falls_below_its_size_limit(episodes):
    rng, tasks = np.random.default_rng(episodes), 2000
    sizes = rng.normal(0.3, 0.05, (episodes + 1, 1, tasks)) + rng.normal(0, 0.01, (1, 8, tasks))
    limits = size_limits(sizes[1:])
    assert (sizes[0] < limits).mean() < 0.025
    assert episodes < 20 or np.median(limits) > 0.14


class Pictures:
    def __init__(self, images):
        self.images = images

    def __len__(self):
        return len(self.images)


def test_the_black_of_a_canvas_is_no_detail():
    view = np.full((20, 1, 18, 32, 3), 200, np.uint8)
    view[:, :, :, ::2] = 190
    canvas = np.pad(view, [(0, 0), (0, 0), (0, 14), (0, 0), (0, 0)])
    limit = least_detail(Pictures(canvas), ["top"])["top"]
    assert limit == least_detail(Pictures(view), ["top"])["top"] > 0
    assert detail(view[0, 0] // 2) > limit > detail(np.full_like(view[0, 0], 200))
