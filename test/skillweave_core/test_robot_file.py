"""The robot file refuses what cannot be meant, and takes real robots."""

from pathlib import Path

import numpy as np
import pytest

from skillweave.project import find_config
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml

ROBOT = find_config("robots", "xarm7_leap").read_text()


def edited(tmp_path, old, new):
    assert old in ROBOT
    (tmp_path / "robot.yaml").write_text(ROBOT.replace(old, new))
    return load_yaml(tmp_path / "robot.yaml", Robot)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("max_speed: 1.5", "max_speed: 30", r"max_speed of the arm .* degrees/s, write 0\.524"),
        ("max_speed: 5", "max_speed: 30", "max_speed of the hand .* degrees/s"),
        ("{name: joint3,", "{name: joint3, max_speed: 90,", "max_speed of joint3 .* degrees/s"),
        ("max_speed: 1.5", "max_speed: true", "arm: max_speed is a number"),
        ("max_tool_speed: 0.8", "max_tool_speed: 250", r"mm/s, write 0\.25"),
        ("max_acceleration: 10", "max_acceleration: 500", r"degrees/s², write 8\.73"),
        ("[0.8, 0.55, 0.75]", "[800, 550, 750]", r"workspace .* mm, write 0\.8"),
        ("[0, 0, 0.267]", "[0, 0, 267]", r"offset of joint1 .* mm, write 0\.267"),
        ("[0.045, -0.03, 0.03]", "[45, -30, 30]", "offset of the mount .* mm"),
        ("[0, -0.062, -0.0145]", "[0, -62, -14.5]", "tip of thumb .* mm"),
        ("if_mcp: 0.14", "if_mcp: 8", "squeeze of if_mcp .* degrees"),
        ("[-2.042, 2.024]", "[-117, 116]", r"range of joint2 .* degrees, write -2\.04"),
        ("[-6.28318, 6.28318]", "[-360, 360]", "range of joint1 .* degrees"),
        ("[-2.042, 2.024]", "[-400, 400], type: prismatic", "range of joint2 .* mm"),
        ("[-2.042, 2.024]", "[2.024, -2.042]", "lower end first"),
        ("[-2.042, 2.024]", "[-0.247, -0.247]", "lower end first"),
        ("quat: [0, 1, 0, 0]", "quat: [0, 0, 0, 0]", "mount.quat: all zeros"),
        ("axis: [0, 0, 1]", "axis: [0, 0, 0]", "arm.axis: all zeros"),
        ("/camera/wrist/", "/camera/external/", "external and the camera wrist share"),
        ("/joint_commands", "/joint_states", "joint_states and joint_commands share"),
        ("topics:", "framing: {wrist: {crop: [0, 0, 320, 240]}}\ntopics:", "not pixels"),
        ("topics:", "framing: {wrist: {crop: [0.5, 0, 0.5, 1]}}\ntopics:", "left, top, right"),
        ("topics:", "framing: {top: {rotate_deg: 90}}\ntopics:", "framing names .*top"),
        ("name: ring", "name: index", "finger .* index repeats"),
        ("link3", "world", "only base_link can be world"),
        ("name: joint3", "name: ''", r"joints\.2\.name"),
        ("name: xarm7_leap", "name: 2027-02-30", "name: use only A to Z"),
        ("rate_hz: 30", "rate_hz: 2027-01-01 25:61:00", "rate_hz: .*number"),
        ("rate_hz: 30", "rate_hz:", "rate_hz: give it a value"),
        ("rate_hz: 30", "rate_hz:\N{NO-BREAK SPACE}30", "plain spaces"),
        ("rate_hz: 30", "rate_hz: 0x_", "not valid YAML"),
        ("rate_hz: 30", "rate_hz: !!bool perhaps", "not valid YAML"),
        ("rate_hz: 30", "? [[a]]\n: 30", "not valid YAML"),
        ("rate_hz: 30", "rate_hz: " + "9" * 400, "rate_hz"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_meant_is_refused_with_the_likely_cause(tmp_path, old, new, named):
    with pytest.raises(SkillWeaveError, match=named):
        edited(tmp_path, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [("link_base", "world"), ("6.28318", "1000"), ("6.28318", "31.416")],
    ids=["fixed to the world", "endless joints", "five turns"],
)
def test_other_spellings_of_the_same_chain_give_its_poses(robot, tmp_path, old, new):
    points = Kinematics(edited(tmp_path, old, new)).outer_points(robot.home)
    np.testing.assert_allclose(points, Kinematics(robot).outer_points(robot.home))


@pytest.mark.parametrize(
    ("kind", "ends", "speed", "acceleration"),
    [
        ("revolute", [-3.09, 2.67], 12, 100),
        ("revolute", [-0.0175, 3.7525], 2.61, 20),
        ("revolute", [-6.2832, 6.2832], 6.2832, 40),
        ("prismatic", [0, 12], 2, 5),
        ("prismatic", [0, 0.512], 5, 100),
    ],
    ids=["G1", "Franka", "UR", "gantry", "Push-T"],
)
def test_real_robots_can_be_described(kind, ends, speed, acceleration):
    limits = {"max_speed": speed, "max_acceleration": acceleration, "home": [0]}
    arm = limits | {"joints": [{"name": "first", "type": kind, "range": ends}]}
    robot = Robot(name="real", rate_hz=50, cameras={"top": "/top"}, arm=arm)
    assert robot.max_speeds.tolist() == [speed] and robot.ranges.ravel().tolist() == ends


def test_the_manuals_example_loads(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "robots.md").read_text()
    (tmp_path / "robot.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    robot = load_yaml(tmp_path / "robot.yaml", Robot)
    assert robot.max_speeds.tolist() == [0.5, 0.2] and not (robot.has_hand or robot.has_kinematics)
