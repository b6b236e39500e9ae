import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skillweave_core.kinematics import Kinematics
from skillweave_policy.inputs import tool_features
from skillweave_policy.preset.augmentations import (
    MissFingers,
    PolicyAugmentations,
    Shift,
    SlideScene,
    TurnArm,
)
from skillweave_policy.training.augmentation.motion import (
    Motion,
    with_displaced_arm,
    with_missing_fingers,
)
from skillweave_policy.training.augmentation.pictures import painted_outside, shifted
from skillweave_policy.training.samples import applicable


@given(st.integers(0, 2**31))
def test_augmentation_keeps_the_object_under_its_mask(seed):
    torch.manual_seed(seed)
    masks = (torch.rand(4, 64, 64) > 0.7).float()
    painted = painted_outside(masks[..., None].repeat(1, 1, 1, 3) * 300, masks, blobs=3)
    images, moved = shifted(painted, masks, Shift())
    assert ((images[..., 0] == 300) == (moved == 1)).all()
    assert painted[masks == 0].any()


def displaced(robot, turning, sliding):
    """400 draws from home: the motion, and how far the fingertips went at first and at last."""
    torch.manual_seed(0)
    kinematics, home = Kinematics(robot), torch.tensor(robot.home).repeat(400, 1, 1)
    points = kinematics.outer_points(robot.home)
    tool = torch.tensor(tool_features(kinematics, robot.home)).repeat(400, 1)
    moved = with_displaced_arm(
        Motion(tool, home[:, 0], home.repeat(1, 4, 1), home.repeat(1, 60, 1)),
        torch.tensor(kinematics.jacobian(robot.home)).repeat(400, 1, 1),
        torch.tensor(points[1:].mean(axis=0) - points[0]).repeat(400, 1),
        turning,
        sliding,
    )
    tools = [tool_features(kinematics, joints) for joints in moved.joints.numpy()]
    assert np.percentile(np.abs(moved.tool.numpy() - tools), 99) < 0.01
    travel = [
        [(kinematics.outer_points(joints) - points)[1:].mean(axis=0) for joints in rows.numpy()]
        for rows in (moved.joints, moved.chunk[:, -1])
    ]
    return moved, *np.array(travel)


def test_a_turned_arm_keeps_its_fingertips_and_turns_back(robot):
    moved, travel, _ = displaced(robot, TurnArm(angle=0.03), None)
    turn = (moved.joints.numpy() - robot.home)[:, :7]
    assert turn.std() == pytest.approx(0.03 * (4 / 7) ** 0.5, rel=0.15)  # 3 of 7 ways are barred
    assert travel.std() < 0.001
    np.testing.assert_allclose(moved.chunk[:, -1], np.tile(robot.home, (400, 1)), atol=0.001)


def test_fingers_that_miss_stand_beside_their_path_and_come_back():
    torch.manual_seed(0)
    still = Motion(*(torch.zeros(4000, *shape) for shape in [(9,), (2,), (4, 2), (60, 2)]))
    off = with_missing_fingers(still, torch.tensor([0, 0.4]), MissFingers(share=0.25, size=0.5))
    missed = off.joints[off.joints[:, 1] != 0]
    assert len(missed) == pytest.approx(1000, rel=0.1)
    np.testing.assert_allclose(missed.std(0), [0, 0.2], atol=0.02)
    assert (off.committed == off.joints[:, None]).all()
    assert off.chunk[:, 0].abs().sum() > 0.8 * missed.abs().sum()
    assert off.chunk[:, -1].abs().max() < 1e-3


def test_a_slide_goes_over_the_table_by_its_size_and_is_kept(robot):
    _, travel, at_last = displaced(robot, None, SlideScene(metres=0.03))
    np.testing.assert_allclose(travel.std(axis=0), [0.03, 0.03, 0], atol=0.004)
    np.testing.assert_allclose(at_last, travel)


def test_only_a_robot_with_a_wrist_camera_gets_the_slide(robot, task):
    def slide(**changes):
        changed = robot.model_copy(update=changes)
        return applicable(PolicyAugmentations(), task.subtasks[0], changed).slide_scene

    fixed = {"front": "/front", "side": "/side"}
    assert slide() and slide(cameras=fixed, wrist_cameras=("side",))
    assert not slide(cameras=fixed) and not slide(wrist_cameras=()) and not slide(base_link="")


def test_only_guided_fingers_are_moved_beside_their_path(robot, task):
    chosen = PolicyAugmentations(miss_fingers=MissFingers())
    moved = [s.name for s in task.subtasks if applicable(chosen, s, robot).miss_fingers]
    assert moved == ["unscrew"]
