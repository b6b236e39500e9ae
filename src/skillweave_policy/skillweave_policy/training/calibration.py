"""The monitors' limits, set beyond nearly all that the demonstrations showed."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import t as student

from skillweave_core.arrays import Floats
from skillweave_core.targets import JointTargets
from skillweave_policy.attempt import NEARLY_FINISHED_S
from skillweave_policy.joint_band import JointBand
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.monitors.view import detail
from skillweave_policy.preset.augmentations import MaskAugmentations
from skillweave_policy.storage import best_device
from skillweave_policy.training.augmentation.pictures import disturbed, planar
from skillweave_policy.training.dataset import Dataset

RARE = 0.02  # the share of pictures that may lie beyond a limit, before its margin
FRAMES_PER_ENDING = 8
SIZE_SHARE = 0.9
# In the image's longer sides. A mask of a few pixels comes and goes, and so gets no limit.
SIZE_SLACK, LEAST_LIMIT = 0.01, 0.02
DETAIL_SHARE, DETAIL_SAMPLES = 0.4, 500


def least_detail(data: Dataset, cameras: list[str]) -> dict[str, float]:
    images = data.images[np.linspace(0, len(data) - 1, DETAIL_SAMPLES).astype(int)]
    limits = {}
    for camera, pictures in zip(cameras, images.swapaxes(0, 1), strict=True):
        # Without the black that fills the canvas.
        is_lit = np.nonzero(pictures.any(axis=(0, 3)))
        height, width = (1 + places.max(initial=0) for places in is_lit)
        details = [detail(picture[:height, :width]) for picture in pictures]
        limits[camera] = round(DETAIL_SHARE * float(np.quantile(details, RARE)), 4)
    return limits


def least_end_sizes(
    data: Dataset, predictor: MaskNetwork, other_days: MaskAugmentations, seed: int
) -> dict[str, dict[str, float]]:
    """From masks predicted in changed pictures, since a rollout's are seen on another day."""
    torch.manual_seed(seed)
    sizes = [_sizes(data, rows, predictor, other_days) for rows in _endings(data)]
    if len(sizes) < 2:
        return {}
    card = predictor.card
    return {
        name: {
            camera: round(least, 3)
            for camera, least in zip(card.embodiment.cameras, by_camera, strict=True)
            if least > LEAST_LIMIT
        }
        for name, by_camera in zip(card.objects, size_limits(np.array(sizes)).tolist(), strict=True)
    }


def size_limits(sizes: Floats) -> Floats:
    """From sizes (episodes, frames, ...), those (...) that a new episode should stay above.

    A few episodes say little of the next, and then Student's prediction bound is the lower one.
    """
    means, count = sizes.mean(axis=1), len(sizes)
    reach = student.isf(RARE, count - 1) * np.sqrt(1 + 1 / count)
    predicted = means.mean(axis=0) - reach * means.std(axis=0, ddof=1)
    seen = np.quantile(sizes, RARE, axis=(0, 1))
    return np.asarray(SIZE_SHARE * np.minimum(predicted, seen) - SIZE_SLACK)


def joint_band(data: Dataset) -> JointBand:
    left_s = data.remaining_s
    paths = [
        JointTargets(left_s[rows[0]] - left_s[rows], data.joints[rows]) for rows in _whole(data)
    ]
    return JointBand.around(paths)


def _whole(data: Dataset) -> list[NDArray[np.int64]]:
    """The rows of each demonstration. A correction may begin and end anywhere."""
    return [rows for rows in data.episode_rows if data.is_start[rows[0]]]


def _endings(data: Dataset) -> list[NDArray[np.int64]]:
    endings = [rows[data.remaining_s[rows] < NEARLY_FINISHED_S] for rows in _whole(data)]
    return [r[np.linspace(0, len(r) - 1, FRAMES_PER_ENDING).astype(int)] for r in endings if len(r)]


@torch.no_grad()
def _sizes(
    data: Dataset, rows: NDArray[np.int64], predictor: MaskNetwork, other_days: MaskAugmentations
) -> Floats:
    """As `mask_locations` gives them: (rows, objects, views)."""
    images, labels = (
        torch.tensor(c[rows], device=best_device()) for c in (data.images, data.masks)
    )
    masks = [
        predictor.masks(view, disturbed(planar(pictures), labels[:, :, view] / 255, other_days)[0])
        for view, pictures in enumerate(images.unbind(1))
    ]
    areas = torch.stack(masks, dim=2).sum((3, 4))
    return np.asarray(areas.sqrt().cpu().numpy() / max(images.shape[2:4]), float)
