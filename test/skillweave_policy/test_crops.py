import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skillweave.project import load_preset
from skillweave_policy.canvas import Canvas
from skillweave_policy.cards import Embodiment, PolicyCard
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.models.aligner import corrected, corrected_geometry, fitted_correction
from skillweave_policy.models.crops import CropEncoder
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.preset.augmentations import MoveCamera
from skillweave_policy.training.augmentation.pictures import camera_moves, from_moved_camera

SIDES = st.integers(8, 1000)


@given(st.lists(st.tuples(SIDES, SIDES), min_size=1, max_size=3), st.sampled_from([32, 128, 224]))
def test_every_picture_keeps_its_aspect_and_fills_the_longer_side(shapes, size):
    canvas = Canvas.around(shapes, size)
    assert max(canvas.shape) <= size and not any(side % 32 for side in canvas.shape)
    for height, width in shapes:
        whole = canvas.holding(np.full((height, width), 255, np.uint8))
        rows, columns = whole[:, 0].sum() / 255, whole[0].sum() / 255
        assert whole.shape == canvas.shape and max(rows, columns) == max(canvas.shape)
        expected = np.array([height, width]) * max(canvas.shape) / max(height, width)
        assert [rows, columns] == pytest.approx(expected, abs=1)


def test_the_black_of_the_canvas_does_not_move_a_mask():
    mask = np.zeros((90, 160), np.uint8)
    mask[20:40, 100:130] = 255
    canvas = Canvas.around([mask.shape], 128)
    held, scaled = ({"": each(mask)} for each in (canvas.holding, canvas.scaled))
    assert held[""].shape == (96, 128) and scaled[""].shape == (72, 128)
    np.testing.assert_allclose(mask_locations(held, [""]), mask_locations(scaled, [""]), atol=1e-6)


@given(st.integers(0, 2**31))
def test_a_correction_puts_a_mask_back_where_the_unmoved_camera_saw_it(seed):
    torch.manual_seed(seed)
    masks = torch.zeros(4, 1, 96, 128)
    masks[..., 38:54, 70:86] = 1
    moves = camera_moves(4, MoveCamera(shift=0.04), masks.device)
    _, moved = from_moved_camera(torch.zeros(4, 96, 128, 3), masks, moves, "border")
    back = corrected_geometry(mask_geometry(moved), moves)
    torch.testing.assert_close(back, mask_geometry(masks), atol=0.005, rtol=0)


@given(st.integers(0, 2**31))
def test_landmarks_give_the_correction_as_far_as_they_are_trusted(seed):
    torch.manual_seed(seed)
    points, moves = torch.randn(3, 8, 2), 0.1 * torch.randn(3, 4)
    usual = corrected(points, moves)
    usual[:, 0] += 1
    trust = torch.tensor([0.0, *[100] * 7]).expand(3, -1)
    torch.testing.assert_close(fitted_correction(points, usual, trust), moves, atol=1e-3, rtol=0)
    assert not fitted_correction(points, usual, 0 * trust).any()


@pytest.fixture(scope="module")
def look(robot):
    preset = load_preset("crops")
    card = PolicyCard(
        fingerprint="",
        embodiment=Embodiment.of(robot),
        image_size=128,
        objects=["thing"],
        vision="mask",
        model=preset.model,
        timing=preset.timing,
    )
    encoder, joints = CropEncoder(card), torch.zeros(1, 23)
    return lambda images, masks, first=None: encoder.look(
        images, masks, masks if first is None else first, joints
    )


def two_coloured_bar(row, column):
    """Red at the left and blue at the right, on grey, in two views."""
    images, masks = torch.full((1, 2, 96, 128, 3), 100.0), torch.zeros(1, 2, 96, 128)
    masks[..., row : row + 8, column : column + 24] = 1
    images[..., row : row + 8, column : column + 12, :] = torch.tensor([200.0, 0, 0])
    images[..., row : row + 8, column + 12 : column + 24, :] = torch.tensor([0.0, 0, 200])
    return images, masks


def test_a_crop_shows_the_object_alone_wherever_it_is_and_in_any_light(look):
    crops, geometry = look(*two_coloured_bar(8, 12))
    red, _, blue, mask = crops[0, 0]
    assert red[:, :8].sum() > 10 * red[:, 8:].sum() and blue[:, 8:].sum() > 10 * blue[:, :8].sum()
    assert mask.max() == pytest.approx(1, abs=0.05) and not mask[:4].any()
    assert geometry[0, 0, 6] > 0.5  # it is longer than it is high

    images, masks = two_coloured_bar(60, 80)
    images[..., :40, :, :], images[..., 40:60, :, :] = 50, 200
    elsewhere, _ = look(images * torch.tensor([0.7, 0.6, 0.4]), masks)
    torch.testing.assert_close(elsewhere, crops, atol=0.05, rtol=0)


def test_an_empty_mask_shows_nothing(look):
    images, masks = two_coloured_bar(8, 12)
    assert not any(part.any() for part in look(images, 0 * masks))


def test_a_hidden_object_is_where_it_first_was_and_a_visible_one_where_it_is(look):
    _, first = two_coloured_bar(8, 12)
    images, masks = two_coloured_bar(60, 80)
    masks[:, 0, :, 84:] = 0  # a sixth of it is left in one view
    crops, geometry = look(images, masks, first)
    torch.testing.assert_close(geometry[:, 0, :6], mask_geometry(first)[:, 0])
    torch.testing.assert_close(geometry[:, 1, :6], mask_geometry(masks)[:, 1])
    torch.testing.assert_close(crops, look(images, masks)[0])
