"""Batches of a sub-task's demonstrations, with the preset's augmentations that apply to them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from skillweave_core.robot import Robot
from skillweave_core.task import Subtask
from skillweave_policy.inputs import state_parts
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.monitors import FAR_FROM_END_S
from skillweave_policy.preset import Preset, SpreadFloors
from skillweave_policy.preset.augmentations import PolicyAugmentations
from skillweave_policy.storage import best_device
from skillweave_policy.training import distributed
from skillweave_policy.training.augmentation.misses import Misses
from skillweave_policy.training.augmentation.motion import (
    Motion,
    with_displaced_arm,
    with_miss,
    with_missing_fingers,
    with_stray_commands,
)
from skillweave_policy.training.augmentation.pictures import (
    disturbed,
    painted_outside,
    planar,
    relit,
    shifted,
)
from skillweave_policy.training.dataset import Dataset
from skillweave_policy.training.fit import mixed_precision
from skillweave_policy.training.parallax import Parallax, fit_parallax
from skillweave_policy.training.pictures import Pictures

PICTURE_BATCH = 32


def applicable(
    settings: PolicyAugmentations, subtask: Subtask, robot: Robot
) -> PolicyAugmentations:
    """Without those that assume what does not hold here."""
    holds = {
        "paint_outside": subtask.vision == "mask",
        "blind": subtask.vision == "mask",
        "miss_object": subtask.vision == "mask" and robot.has_kinematics and robot.has_wrist_camera,
        "miss_fingers": subtask.modality == "kinesthetic",
        "finger_lag": subtask.modality == "kinesthetic",
        "turn_arm": robot.has_kinematics,
        # To a fixed camera, a scene that has slid would look otherwise.
        "slide_scene": robot.has_kinematics and robot.has_wrist_camera,
    }
    return settings.model_copy(update={name: None for name, fits in holds.items() if not fits})


def draw_from_each(
    datasets: Sequence[Dataset], view: int, batch: int, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """One view's images, the labelled masks of all objects, and the joints, in a random order.

    Sub-tasks count equally, so frames without a demonstrator are not outnumbered.
    """
    share = -(-distributed.share_of(batch) // len(datasets))
    drawn = [(data, torch.randint(len(data), (share,)).numpy()) for data in datasets]
    parts = [(d.images[rows, view], d.masks[rows, :, view], d.joints[rows]) for d, rows in drawn]
    order = torch.randperm(share * len(datasets))
    images, masks, joints = (
        torch.from_numpy(np.concatenate(column))[order].to(device)
        for column in zip(*parts, strict=True)
    )
    return planar(images), masks / 255, joints


class Samples:
    """`rows` are (batch,) numbers of frames. Masks are (batch, views * objects, height, width)."""

    def __init__(
        self,
        data: Dataset,
        subtask: Subtask,
        robot: Robot,
        preset: Preset,
        predictor: MaskNetwork | None,
    ) -> None:
        self.augmentations = applicable(preset.training.augmentations, subtask, robot)
        self.device = best_device()
        self._data = data
        self._robot = robot
        self._predictor = predictor
        self._other_days = preset.mask_predictor.augmentations
        self._committed_ticks = preset.timing.committed_ticks
        found = predictor.card.objects if predictor else []
        self._objects = [found.index(name) for name in subtask.masked_objects]
        self._is_arm = self._tensor(robot.per_joint(arm=1, hand=0))
        self._radian = self._tensor(robot.tolerances(arm=1, hand=1))
        self._finger_spread = (1 - self._is_arm) * self._tensor(data.future[:, 0].std(axis=0))
        settings = self.augmentations.miss_object
        self._misses = Misses(self._parallaxes(), settings, self.device) if settings else None

    def __len__(self) -> int:
        return len(self._data)

    def draw(self, count: int) -> Tensor:
        return torch.randint(len(self._data), (count,))

    def pictures(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Images, predicted masks, true masks, and the predicted masks' geometry.

        As in a rollout, a network is given predicted masks. The labels only supervise it.
        """
        chosen, images = self.augmentations, self._column(self._data.images, rows)
        true, given = self.true_masks(rows), self._given_masks(images)
        # Taken before the crop, which would blur the very positions that it is there to give.
        geometry = mask_geometry(given)
        pictures = images.flatten(0, 1).float()
        masks = torch.stack([m.reshape(len(pictures), -1, *m.shape[2:]) for m in (given, true)], 1)
        if chosen.relight:
            pictures = relit(pictures, chosen.relight)
        if chosen.paint_outside:
            pictures = painted_outside(pictures, masks[:, 1].amax(1), chosen.paint_outside.blobs)
        if chosen.shift:
            pictures, masks = shifted(pictures, masks, chosen.shift)
        given, true = (each.reshape(true.shape) for each in masks.unbind(1))
        return pictures.view(images.shape), given, true, geometry

    def on_another_day(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Changed images, their predicted masks, each episode's first masks, and the joints.

        The changes are those of the mask predictor's training. So a policy learns with the errors
        that its masks will have.
        """
        images = self._column(self._data.images, rows)
        labels = self._column(self._data.masks, rows).amax(1, keepdim=True) / 255
        starts = rows - torch.from_numpy(self._data.position[rows.numpy()])
        first = self.true_masks(starts).unflatten(1, (images.shape[1], -1))
        views, moved = [], []
        for view in range(images.shape[1]):
            masks = torch.cat([labels[:, :, view], first[:, view]], dim=1)
            pictures, masks, _ = disturbed(planar(images[:, view]), masks, self._other_days)
            views.append(pictures.permute(0, 3, 1, 2))
            moved.append(masks[:, 1:])
        images = torch.stack(views, 1).permute(0, 1, 3, 4, 2)
        with mixed_precision(self.device):
            masks = self._given_masks(images)
        return images, masks, torch.cat(moved, dim=1), self._column(self._data.joints, rows)

    def predicted_geometry(self, rows: Tensor) -> Tensor:
        batches = (self._column(self._data.images, part) for part in rows.split(PICTURE_BATCH))
        return torch.cat([mask_geometry(self._given_masks(images)) for images in batches])

    def true_masks(self, rows: Tensor) -> Tensor:
        if not self._objects:
            return torch.zeros(len(rows), *self._data.images.shape[1:4], device=self.device)
        masks = self._column(self._data.masks, rows)[:, self._objects]
        return masks.transpose(1, 2).flatten(1, 2) / 255

    def blurred(self, geometry: Tensor) -> Tensor:
        """A few pixels are the least reliable, and the easiest to hide."""
        if (noise := self.augmentations.geometry_noise) is None:
            return geometry
        tininess = noise.tiny_area / geometry[..., 1:2].square().clamp(min=noise.tiny_area)
        return geometry + (noise.large + noise.tiny * tininess) * torch.randn_like(geometry)

    def missed(self, rows: Tensor, geometry: Tensor) -> tuple[Tensor | None, Tensor]:
        """Any steps by which the tool is off, and the masks' geometry as it is seen from there."""
        if self._misses is None:
            return None, geometry
        with torch.autocast(self.device.type, enabled=False):
            return self._misses.draw(rows, self._column(self._data.tool, rows), geometry)

    def motion(self, rows: Tensor, miss: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Proprioception, committed targets and the chunk to predict, with a rollout's errors."""
        data, chosen, lead = self._data, self.augmentations, self._committed_ticks
        joints, future = self._column(data.joints, rows), self._column(data.future, rows)
        if chosen.finger_lag:
            lag = torch.randint_like(rows, chosen.finger_lag.most_ticks + 1)
            earlier = rows - torch.minimum(lag, torch.from_numpy(data.position[rows.numpy()]))
            joints = torch.where(self._is_arm.bool(), joints, self._column(data.joints, earlier))
        motion = Motion(self._column(data.tool, rows), joints, future[:, :lead], future[:, lead:])
        # Millimetres are lost in bfloat16.
        with torch.autocast(self.device.type, enabled=False):
            if chosen.miss_object and miss is not None:
                jacobian = self._column(data.jacobian, rows)
                motion = with_miss(motion, jacobian, miss, chosen.miss_object)
            if chosen.miss_fingers:
                motion = with_missing_fingers(motion, self._finger_spread, chosen.miss_fingers)
            if chosen.stray_commands:
                motion = with_stray_commands(
                    motion, self._is_arm, self._radian, chosen.stray_commands
                )
            if chosen.turn_arm or chosen.slide_scene:
                jacobian, tips = (self._column(c, rows) for c in (data.jacobian, data.fingertips))
                motion = with_displaced_arm(
                    motion, jacobian, tips, chosen.turn_arm, chosen.slide_scene
                )
        parts = state_parts(motion.tool, motion.joints, motion.committed, self._is_arm)
        return torch.cat(parts, dim=1), motion.committed, motion.chunk

    def share_left(self, rows: Tensor, miss: Tensor | None = None) -> Tensor:
        """The time left, as a share of `FAR_FROM_END_S`. It includes making up for the miss."""
        seconds = self._column(self._data.remaining_s, rows)
        if (settings := self.augmentations.miss_object) and miss is not None:
            halvings = (1 + (2 * miss.norm(dim=1) / settings.halting_metres) ** 2).log()
            seconds = seconds + halvings * settings.recovery_ticks * self._robot.period
        return (seconds / FAR_FROM_END_S).clamp(max=1)

    def state_floors(self, floors: SpreadFloors) -> Tensor:
        """For each value of the proprioception."""
        tool = [floors.position] * 3 + [floors.angle] * 6 if self._robot.has_kinematics else []
        sizes = (floors.angle,) * 2, (floors.motion, floors.angle), (floors.motion,) * 2
        return self._tensor(np.concatenate([tool, *(self._robot.tolerances(*s) for s in sizes)]))

    def action_floors(self, floors: SpreadFloors, hand_offsets: bool) -> Tensor:
        hand = floors.hand_step if hand_offsets else floors.angle
        return self._tensor(self._robot.tolerances(floors.arm_step, hand))

    def _parallaxes(self) -> dict[int, Parallax]:
        """For each mask of a wrist camera."""
        data, robot = self._data, self._robot
        batches = torch.arange(len(data)).split(PICTURE_BATCH)
        geometry = torch.cat([mask_geometry(self.true_masks(rows)) for rows in batches]).cpu()
        cameras = [camera for camera in robot.cameras for _ in self._objects]
        return {
            mask: fit_parallax(geometry[:, mask].numpy(), data.tool, data.position, robot.rate_hz)
            for mask, camera in enumerate(cameras)
            if robot.is_on_wrist(camera)
        }

    @torch.no_grad()
    def _given_masks(self, images: Tensor) -> Tensor:
        if self._predictor is None:
            return torch.zeros(images.shape[:4], device=self.device)
        views = [self._predictor.masks(*view) for view in enumerate(images.unbind(1))]
        masks = torch.stack(views, dim=1)[:, :, self._objects].flatten(1, 2)
        if lost := self.augmentations.lose_masks:
            masks *= torch.rand(*masks.shape[:2], 1, 1, device=self.device) > lost.share
        return masks

    def _column(self, column: np.ndarray | Pictures, rows: Tensor) -> Tensor:
        return torch.from_numpy(column[rows.numpy()]).to(self.device)

    def _tensor(self, values: Sequence[float] | np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
