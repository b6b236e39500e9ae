import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices
from skillweave.project import load_robot
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_sim.robot_model import robot_spec

LEFT = load_robot("xarm7_leap_left")
OPPOSITE = ("joint1", "joint3", "joint5", "joint7", "_rot", "th_cmc", "th_axl")
SENSE = np.array([-1 if name.endswith(OPPOSITE) else 1 for name in LEFT.joint_names])


@given(st.integers(0, 2**31))
def test_its_fingertips_mirror_the_right_hands(robot, seed):
    joints = np.random.default_rng(seed).uniform(*robot.ranges)
    assert (np.clip(SENSE * joints, *LEFT.ranges) == SENSE * joints).all()
    mirrored = Kinematics(robot).outer_points(joints) * (1, -1, 1)
    # The makers' two thumbs sit 2.3 mm apart.
    np.testing.assert_allclose(Kinematics(LEFT).outer_points(SENSE * joints), mirrored, atol=4e-3)


def test_what_is_made_for_the_right_hand_is_refused_with_the_remedy():
    with pytest.raises(SkillWeaveError, match="--teleop left"):
        Devices().settings(Backend()).require_fit(LEFT)
    Devices("left").settings(Backend()).require_fit(LEFT)
    with pytest.raises(SkillWeaveError, match=r"th_axl .* \[-2\.443, 0\.47\]"):
        Backend("real", hand_port="/dev/null").hardware().require_fit(LEFT)
    with pytest.raises(SkillWeaveError, match="has the left one"):
        robot_spec(LEFT)
