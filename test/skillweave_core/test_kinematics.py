import mujoco
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skillweave_core.kinematics import Kinematics
from skillweave_core.targets import JointTargets


def test_the_flange_is_where_the_makers_say(robot):
    kinematics = Kinematics(robot)
    zero = kinematics.tool_pose(np.zeros(23))
    np.testing.assert_allclose(zero.position, (0.206, 0, 0.1205), atol=1e-4)
    np.testing.assert_allclose(np.abs(zero.quat), (0, 1, 0, 0), atol=1e-6)
    np.testing.assert_allclose(kinematics.tool_pose(robot.home).position, (0.4, 0, 0.4), atol=3e-4)


def test_the_exported_model_has_the_makers_flat_hand_and_a_torque_limit(skillweave, tmp_path):
    skillweave("export", "mjcf", tmp_path / "robot.xml")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "robot.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    palm = data.body("palm")
    tips = [data.site(f"{name}_tip").xpos for name in ("index", "middle", "ring", "thumb")]
    expected = [
        (0.1317, 0.0081, -0.0195),
        (0.1316, -0.0373, -0.0195),
        (0.1316, -0.0827, -0.0195),
        (-0.0823, 0.1387, -0.0214),
    ]
    np.testing.assert_allclose((tips - palm.xpos) @ palm.xmat.reshape(3, 3), expected, atol=1e-4)
    assert abs(model.body("palm").subtreemass[0] - 0.746) < 1e-3
    np.testing.assert_allclose(model.actuator("th_ipl").forcerange, (-0.2196, 0.2196))


@given(st.integers(0, 2**31))
def test_inverse_kinematics_reaches_a_reachable_pose(robot, seed):
    kinematics = Kinematics(robot)
    elsewhere = robot.home + np.random.default_rng(seed).uniform(-0.4, 0.4, 23)
    goal = kinematics.tool_pose(elsewhere)
    reached = kinematics.tool_pose(kinematics.move_tool(robot.home, goal, iterations=40))
    np.testing.assert_allclose(reached.position, goal.position, atol=1e-3)
    np.testing.assert_allclose(reached.rotation, goal.rotation, atol=1e-3)


@given(st.integers(0, 2**31))
def test_targets_interpolate_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    times, positions = np.sort(rng.uniform(0, 1, 6)), rng.normal(size=(6, 3))
    asked = rng.uniform(-0.5, 1.5, 20)
    expected = np.transpose([np.interp(asked, times, joint) for joint in positions.T])
    np.testing.assert_allclose(JointTargets(times, positions).at(asked), expected, atol=1e-9)
