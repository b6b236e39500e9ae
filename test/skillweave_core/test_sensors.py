import pytest

import stock_camera
from skillweave.project import find_config

pytestmark = pytest.mark.realtime


def test_stock_cameras_that_start_later_are_heard_and_a_reliable_one_loses_no_image(isolated):
    isolated(
        stock_camera.__file__, find_config("tasks", "nut"), find_config("robots", "xarm7_leap")
    )
