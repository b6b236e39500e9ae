import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from skillweave_core.kinematics import IK_DAMPING, Kinematics, Pose, least_motion
from skillweave_core.robot import Robot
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


def chain(joints, base_link="world"):
    """A robot without a hand. Each joint hangs from the one before."""
    links = [base_link] + [f"link{index}" for index in range(len(joints))]
    plain = {"offset": (0, 0, 0), "quat": (1, 0, 0, 0), "range": (-2, 2)}
    joints = [
        plain | {"name": f"joint{index}", "parent": links[index], "link": links[index + 1]} | joint
        for index, joint in enumerate(joints)
    ]
    return Robot(
        name="chain",
        rate_hz=10,
        base_link=base_link,
        cameras={"top": "/top"},
        workspace={"lower": (-9, -9, -9), "upper": (9, 9, 9)},
        arm={"max_speed": 1, "max_acceleration": 1, "home": [0] * len(joints), "joints": joints},
    )


def random_chain(rng):
    joints = [
        {
            "type": str(rng.choice(["revolute", "prismatic"])),
            "axis": rng.normal(size=3).tolist(),
            "offset": rng.normal(0, 0.2, 3).tolist(),
            "quat": rng.normal(size=4).tolist(),
        }
        for _ in range(rng.integers(1, 9))
    ]
    return chain(joints, str(rng.choice(["world", "base"]))), rng.uniform(-1, 1, len(joints))


@given(st.integers(0, 2**31))
def test_the_tool_of_any_chain_is_where_its_transforms_put_it(seed):
    robot, values = random_chain(np.random.default_rng(seed))
    position, rotation = np.zeros(3), Rotation.identity()
    for joint, value in zip(robot.joints, values, strict=True):
        position += rotation.apply(joint.offset)
        rotation *= Rotation.from_quat(joint.quat, scalar_first=True)
        motion = value * np.array(joint.axis) / np.linalg.norm(joint.axis)
        if joint.type == "prismatic":
            position += rotation.apply(motion)
        else:
            rotation *= Rotation.from_rotvec(motion)
    kinematics = Kinematics(robot)
    np.testing.assert_allclose(kinematics.outer_points(values), [position], atol=1e-9)
    np.testing.assert_allclose(kinematics.tool_pose(values).rotation, rotation.as_matrix(), 0, 1e-9)
    assert abs(kinematics.tool_pose(values).quat @ rotation.as_quat(scalar_first=True)) > 1 - 1e-9


@given(st.integers(0, 2**31))
def test_the_jacobian_is_the_slope_of_the_pose(seed):
    rng = np.random.default_rng(seed)
    (robot, values), point = random_chain(rng), rng.normal(0, 0.1, 3)
    kinematics, step = Kinematics(robot), rng.normal(0, 1e-7, len(values))
    start, end = kinematics.tool_pose(values), kinematics.tool_pose(values + step)
    shift = end.position - start.position + (end.rotation - start.rotation) @ point
    turn = Rotation.from_matrix(end.rotation @ start.rotation.T).as_rotvec()
    np.testing.assert_allclose(kinematics.jacobian(values, point) @ step, [*shift, *turn], 0, 1e-11)


@given(st.integers(0, 2**31))
def test_no_step_within_the_bounds_beats_the_least_motion(seed):
    rng = np.random.default_rng(seed)
    jacobian, change = rng.normal(size=(6, rng.integers(1, 9))), rng.normal(size=6)
    preferred = rng.normal(size=jacobian.shape[1])

    def cost(step):
        missed, strayed = step @ jacobian.T - change, step - preferred
        return (missed**2).sum(axis=-1) + IK_DAMPING * (strayed**2).sum(axis=-1)

    free = least_motion(jacobian, change, preferred)
    wide = least_motion(jacobian, change, preferred, (free - 1, free + 1))
    np.testing.assert_allclose(wide, free, atol=1e-6)
    limit = rng.choice([0, 0.2, 0.2], len(free))
    bounded = least_motion(jacobian, change, preferred, (-limit, limit))
    assert (np.abs(bounded) <= limit + 1e-11).all()
    others = (bounded + rng.normal(0, 0.01, (200, len(free)))).clip(-limit, limit)
    assert (cost(others) >= cost(bounded) - 1e-9).all()


@given(st.integers(0, 2**31))
def test_a_gantry_goes_to_a_point_in_steps_of_two_centimetres(seed):
    robot = chain([{"type": "prismatic", "axis": axis} for axis in np.eye(3).tolist()])
    goal = Pose(np.random.default_rng(seed).uniform(0.1, 0.5, 3), np.eye(3))
    kinematics = Kinematics(robot)
    assert kinematics.move_tool(robot.home, goal, iterations=1).max() == pytest.approx(0.02)
    np.testing.assert_allclose(kinematics.move_tool(robot.home, goal, 30), goal.position, atol=1e-4)


def test_fingertips_come_in_the_robot_files_order(robot):
    hand = robot.hand.model_copy(update={"fingers": robot.hand.fingers[::-1]})
    points = Kinematics(robot.model_copy(update={"hand": hand})).outer_points(robot.home)
    np.testing.assert_allclose(points[:0:-1], Kinematics(robot).outer_points(robot.home)[1:])


@given(st.integers(0, 2**31))
def test_targets_interpolate_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    times, positions = np.sort(rng.uniform(0, 1, 6)), rng.normal(size=(6, 3))
    asked = rng.uniform(-0.5, 1.5, 20)
    expected = np.transpose([np.interp(asked, times, joint) for joint in positions.T])
    np.testing.assert_allclose(JointTargets(times, positions).at(asked), expected, atol=1e-9)
