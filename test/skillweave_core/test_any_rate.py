"""A robot of two prismatic joints, without hand or kinematics, at any rate."""

import numpy as np
import pytest

from recordings import EPOCH, picture, write_bag
from skillweave_collect.inspection import inspect
from skillweave_collect.replay import Observations, commanded_path
from skillweave_core.bags import open_bag
from skillweave_core.episode import BAG_MESSAGES, Episode, read_frames
from skillweave_core.robot import Robot

CAMERA = "/top/image_raw"


def pusher(rate_hz):
    joints = [{"name": name, "type": "prismatic", "range": [0, 0.5]} for name in "xy"]
    arm = {"max_speed": 2, "max_acceleration": 40, "home": [0.2, 0.2], "joints": joints}
    return Robot(name="pusher", rate_hz=rate_hz, cameras={"top": CAMERA}, arm=arm)


def pushing(robot, ticks, offset=0.0, is_frozen=False):
    """It moves 6 cm, one step for each tick. The camera runs at 30 Hz at most."""
    every = round(robot.rate_hz / robot.camera_rate_hz)
    for tick in range(ticks + 1):
        time, position = EPOCH + tick * robot.period, np.full(2, 0.2 + offset + 0.06 * tick / ticks)
        for topic in (robot.topics.joint_states, robot.topics.joint_commands):
            yield topic, time, BAG_MESSAGES.joint_state(time, robot.joint_names, position)
        if tick % every == 0:
            pixels = picture(0 if is_frozen else tick)
            yield CAMERA, time, BAG_MESSAGES.image(BAG_MESSAGES.header(time), pixels)


@pytest.mark.parametrize(
    ("rate_hz", "ticks", "pictures"),
    [(1, 8, 9), (5, 8, 9), (10, 8, 9), (100, 30, 11), (1000, 99, 4)],
)
def test_a_sound_episode_reads_and_replays_without_a_warning(tmp_path, rate_hz, ticks, pictures):
    robot = pusher(rate_hz)
    path = write_bag(tmp_path / "bag", pushing(robot, ticks))
    assert inspect(path, robot, None)["problems"] == []
    joints = [frame.joints[0] for frame in read_frames(path, robot)]
    assert joints == pytest.approx(np.linspace(0.2, 0.26, pictures), abs=1e-5)
    with open_bag(path) as bag:
        episode = Episode(bag, robot)
        assert commanded_path(episode, robot).positions[-1] == pytest.approx([0.26, 0.26], abs=1e-5)
        assert len([*Observations(episode, robot, []).records(0)]) == 2 * (ticks + 1) + pictures


@pytest.mark.parametrize(
    ("flaw", "named"), [({"offset": 0.4}, "out of its range"), ({"is_frozen": True}, "is frozen")]
)
def test_sizes_are_judged_in_metres(tmp_path, flaw, named):
    report = inspect(write_bag(tmp_path / "bag", pushing(pusher(10), 20, **flaw)), pusher(10), None)
    assert not report["usable"] and named in report["problems"][0]


def test_a_slow_robots_gap_is_counted_in_its_ticks(tmp_path):
    robot = pusher(2)
    kept = [m for m in pushing(robot, 40) if m[0] != CAMERA or not 2 < m[1] - EPOCH < 12]
    report = inspect(write_bag(tmp_path / "bag", kept), robot, None)
    assert not report["usable"] and "is silent for 10.00 s" in report["problems"][0]
