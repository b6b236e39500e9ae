import mujoco
import numpy as np
import pytest

from paths import DATA
from skillweave.project import load_robot
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.urdf import urdf_of
from skillweave_sim.robot_model import chain_spec


def link_poses(spec, robot, joints):
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    spec.compiler.fusestatic = False
    data = mujoco.MjData(model := spec.compile())
    for name, value in zip(robot.joint_names, joints, strict=True):
        data.joint(name).qpos = value
    mujoco.mj_kinematics(model, data)
    links = [data.body(place.link) for place in robot.placements]
    return [[*link.xpos, *link.xmat] for link in links]


@pytest.mark.parametrize("name", ["xarm7_leap", str(DATA / "six_joints.yaml")])
def test_mujoco_finds_every_link_of_the_urdf_where_the_robot_file_has_it(
    skillweave, tmp_path, name
):
    skillweave("export", "urdf", file := tmp_path / "robot.urdf", "--robot", name)
    robot, spec = load_robot(name), mujoco.MjSpec.from_file(str(file))
    for joints in np.random.default_rng(0).uniform(*robot.ranges, (3, len(robot.home))):
        expected = link_poses(chain_spec(robot), robot, joints)
        np.testing.assert_allclose(link_poses(spec, robot, joints), expected, atol=1e-6)
    np.testing.assert_allclose([spec.joint(n).range for n in robot.joint_names], robot.ranges.T)


SHORT = """
name: two_fingers
urdf: two_fingers.urdf
base_link: floor
tool_link: flange
rate_hz: 30
cameras: {top: /top/image_raw}
workspace: {lower: [-1, -1, 0], upper: [1, 1, 1]}
arm: {max_speed: 1, max_acceleration: 5, home: [0, 0, 0]}
hand:
  max_speed: 1
  max_acceleration: 5
  home: [0]
  joints: [grip]
  fingers: [{name: right, link: pad, tip: [0, 0, 0.02], squeeze: {}}]
"""


@pytest.fixture
def short(tmp_path):
    """Loads the short robot file, with one change to it or to its URDF."""

    def load(old="", new=""):
        urdf = (DATA / "two_fingers.urdf").read_text()
        (tmp_path / "two_fingers.urdf").write_text(urdf.replace(old, new), newline="\r\n")
        (tmp_path / "robot.yaml").write_text(SHORT.replace(old, new))
        return load_robot(str(tmp_path / "robot.yaml"))

    return load


def test_a_robot_file_takes_joints_limits_and_kinematics_from_a_urdf(short):
    robot, spec = short(), mujoco.MjSpec.from_file(str(DATA / "two_fingers.urdf"))
    assert robot.joint_names == ["slide", "turn", "elbow", "grip"]
    assert robot.max_speeds.tolist() == [0.3, 1, 1, 1]
    assert robot.ranges[1].tolist() == [0.4, 1000, 2, 0.8]
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    spec.compiler.fusestatic = False
    data, kinematics = mujoco.MjData(model := spec.compile()), Kinematics(robot)
    for joints in np.random.default_rng(0).uniform(*robot.ranges, (5, 4)):
        mimics = {"level": joints[3], "other": 0.1 - joints[3]}
        for name, value in (dict(zip(robot.joint_names, joints, strict=True)) | mimics).items():
            data.joint(name).qpos = value
        mujoco.mj_kinematics(model, data)
        flange, pad = data.body("flange"), data.body("pad")
        points = flange.xpos, pad.xpos + 0.02 * pad.xmat[2::3]
        np.testing.assert_allclose(kinematics.outer_points(joints), points, atol=1e-6)
        np.testing.assert_allclose(
            kinematics.tool_pose(joints).rotation.flat, flange.xmat, atol=1e-6
        )
    assert Robot.model_validate(robot.model_dump(exclude_defaults=True)) == robot
    assert '<mimic joint="grip" multiplier="-1.0" offset="0.1"' in urdf_of(robot)


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("urdf: two", "urdf: no", "cannot read the URDF"),
        ("</robot>", "", "cannot read the URDF"),
        ("</robot>", '<x:include xmlns:x="urn:xacro"/></robot>', "make a URDF of it"),
        ("tool_link: flange", "", "base_link and tool_link"),
        ("tool_link: flange", "tool_link: tool0", "no link tool0 below floor"),
        ('parent link="rail"', 'parent link="lower"', "no link flange below floor"),
        ("[grip]", "[other]", "none that mimics another"),
        ("[grip]", "[Grip]", "Grip is none of the URDF's joints"),
        ("arm: {", "arm: {joints: [slide, turn], ", "list the arm's joints as"),
        ('xyz="0.3 0 0"', 'xyz="0,3 0 0"', "elbow has .* as xyz"),
        ('lower="-2" upper="2"', 'lower="-120" upper="120"', "if you meant degrees"),
    ],
)
def test_a_mistake_in_either_file_is_named(short, old, new, remedy):
    with pytest.raises(SkillWeaveError, match=remedy):
        short(old, new)
