"""Trying a newly trained skill on the episodes that were left out."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.robot import Robot
from skillweave_policy.assessment import Assessment, motion_missed
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import assembled
from skillweave_policy.inputs import Proprioception
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.models.crops import CropEncoder
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.programs import Denoiser, Observer
from skillweave_policy.storage import best_device
from skillweave_policy.training.dataset import Dataset

FRAMES, PLOTTED_PLANS, MOMENTS, CANDIDATES = 80, 16, 4, 4
LEAST_MOTION = 0.005  # rad, or its like in metres

Findings = dict[str, NDArray[Any]]  # some fields of an Assessment


class Assessor:
    """It sees the episodes as a rollout would: unchanged, and with predicted masks."""

    def __init__(
        self,
        robot: Robot,
        card: PolicyCard,
        policy: PolicyNetwork | None,
        predictor: MaskNetwork | None,
    ) -> None:
        self._robot, self._card = robot, card
        self._policy, self._predictor = policy and policy.eval(), predictor
        self._objects = [predictor.card.objects.index(n) for n in card.objects] if predictor else []
        self._proprioception = Proprioception(robot)

    @torch.no_grad()
    def assess(self, data: Dataset, left_out: Sequence[str]) -> Assessment:
        """The episodes `left_out` are the last of the data."""
        torch.manual_seed(0)
        learnt, unseen = data.split(len(left_out))
        found: Findings = {each.name: np.empty(0) for each in fields(Assessment)}
        found |= {"left_out": np.array(left_out, str), "starts": self._starts(data)}
        found |= self._sights(unseen if left_out else learnt)
        if left_out and self._objects:
            found |= self._mask_errors(unseen)
        if left_out and self._policy is not None:
            found["missed"] = np.array([self._missed(unseen), self._missed(learnt)])
            found |= self._along_an_episode(unseen)
        return Assessment(**found)

    def _starts(self, data: Dataset) -> Floats:
        cameras = list(self._robot.cameras)
        return np.array(
            [
                [mask_locations(dict(zip(cameras, views, strict=True)), cameras) for views in masks]
                for masks in data.masks[data.is_start][:, self._objects]
            ]
        )

    def _sights(self, data: Dataset) -> Findings:
        rows = _spread(data.episode_rows[0], MOMENTS)
        images, masks = data.images[rows], np.array([self._masks(data, row) for row in rows])
        found: Findings = {"images": images, "masks": masks}
        if self._policy is not None and isinstance(encoder := self._policy.encoder, CropEncoder):
            given = _tensor(masks).transpose(1, 2).flatten(1, 2) / 255
            crops, _ = encoder.look(_tensor(images), given, given, _tensor(data.joints[rows]))
            colours = crops[:, :, :3].movedim(2, 4)
            found["crops"] = (255 * colours / colours.max().clamp(min=1e-6)).byte().cpu().numpy()
        return found

    def _mask_errors(self, data: Dataset) -> Findings:
        rows = _spread(np.arange(len(data)), FRAMES)
        labels = data.masks[rows][:, self._objects]
        both = np.stack([labels, [self._masks(data, row) for row in rows]], axis=3)
        # Soft, since an object may be a pixel or two across.
        shared, either = both.min(axis=3).sum((3, 4)), both.max(axis=3).sum((3, 4))
        ious = np.ma.masked_where(either < 255, shared / np.maximum(either, 1))
        # The worst is the one with the most pixels wrong: a speck that is missed tells little.
        worst, (objects, views) = (either - shared).argmax(axis=0), np.indices(ious.shape[1:])
        return {
            "ious": ious.mean(axis=0).filled(np.nan),
            "worst_images": data.images[rows[worst], views],
            "worst_masks": both[worst, objects, views],
        }

    def _missed(self, data: Dataset) -> float:
        rows, lead = _spread(np.arange(len(data)), FRAMES), self._card.timing.committed_ticks
        sampled, future = np.array([self._chunks(data, row) for row in rows]), data.future[rows]
        least = self._robot.tolerances(LEAST_MOTION, LEAST_MOTION)
        return motion_missed(sampled, future[:, lead:], future[:, lead - 1], least)

    def _along_an_episode(self, data: Dataset) -> Findings:
        rows, timing = data.episode_rows[0], self._card.timing
        times, planned = data.remaining_s[0] - data.remaining_s[rows], _spread(rows, PLOTTED_PLANS)
        ahead = self._robot.period * (timing.committed_ticks + np.arange(timing.chunk_ticks))
        return {
            "times": times,
            "commands": data.future[rows, 0],
            "chunk_times": times[planned, None] + ahead,
            "chunks": np.array([self._chunks(data, row) for row in planned]),
        }

    def _masks(self, data: Dataset, row: int) -> Pixels:
        """(objects, views, height, width)"""
        images = _tensor(data.images[row])
        if self._predictor is None:
            return np.empty((0, *images.shape[:3]), np.uint8)
        views = [self._predictor.masks(view, image[None])[0] for view, image in enumerate(images)]
        return (255 * torch.stack(views, dim=1)[self._objects]).round().byte().cpu().numpy()

    def _chunks(self, data: Dataset, row: int) -> Floats:
        """(candidates, ticks, joints)"""
        card, policy = self._card, self._policy
        assert policy is not None
        images = _tensor(data.images[row])
        masks = torch.zeros(2, *images.shape[:3], device=images.device)
        if self._objects:
            now_and_first = [self._masks(data, at) for at in (row, row - data.position[row])]
            masks = _tensor(np.array(now_and_first)).transpose(1, 2).flatten(1, 2)
        committed = data.future[row, : card.timing.committed_ticks]
        state = _tensor(self._proprioception(data.joints[row], committed))
        noise = torch.randn(CANDIDATES, card.timing.chunk_ticks, card.embodiment.joint_count)
        programs = Observer(policy, card.embodiment.measured_joints), Denoiser(policy)
        (plan,) = assembled(card, programs)
        chunks = plan(images, masks, state, _tensor(committed), noise.to(images.device))[0]
        return np.asarray(chunks.cpu().numpy())


def _spread(rows: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    return rows.take(np.linspace(0, len(rows) - 1, count).astype(int))


def _tensor(values: NDArray[Any]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=best_device())
