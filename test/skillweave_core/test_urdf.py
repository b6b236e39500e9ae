import mujoco
import numpy as np
import pytest

from paths import DATA
from skillweave.project import load_robot
from skillweave_core.kinematics import chain_spec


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
