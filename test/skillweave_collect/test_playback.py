import numpy as np
import pytest

from skillweave_collect.playback import Playback
from skillweave_core.errors import SkillWeaveError
from skillweave_core.targets import JointTargets

TIMES = np.arange(60) / 30


def turning(robot, joint, positions):
    return JointTargets(TIMES, robot.home + np.outer(positions, np.eye(len(robot.home))[joint]))


def test_a_wrapped_angle_is_refused_before_anything_moves(robot):
    wrapped = np.angle(np.exp(1j * (2.6 + TIMES)))
    with pytest.raises(SkillWeaveError, match=r"joint1 jumps from 3\.13 to -3\.12 at 0\.5 s"):
        Playback(turning(robot, 0, wrapped - robot.home[0]), robot)


def test_a_slowed_robot_gets_the_whole_path_as_much_slower(robot):
    playback = Playback(turning(robot, 0, TIMES), robot)
    due = playback.advance(now=100, elapsed_s=4.04, speed_scale=0.25)
    assert due.at(101.0)[0] - robot.home[0] == pytest.approx(5.04 / 4)
    assert not len(playback.advance(now=104, elapsed_s=4, speed_scale=0.25).times)
