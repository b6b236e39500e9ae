"""A saved policy, ready to plan."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.task import MAX_CANDIDATES
from skillweave_policy.cards import PolicyCard
from skillweave_policy.inputs import stack_views, tool_features
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.planning import FAR_FROM_END_S, Plan, PlanRequest
from skillweave_policy.storage import best_device, load_weights


class Policy:
    """It keeps no history: the same request always gets the same plan."""

    def __init__(self, folder: Path, robot: Robot) -> None:
        self.card = PolicyCard.load(folder, robot)
        self._network = PolicyNetwork(self.card)
        load_weights(folder, self._network)
        self._device = best_device()
        self._kinematics = Kinematics(robot)
        self._home = robot.home

    @torch.inference_mode()
    def plan(self, request: PlanRequest) -> Plan:
        """Encode the observation once, and denoise all the candidates as one batch."""
        self._check(request)
        network, cameras, size = self._network, self.card.embodiment.cameras, self.card.image_size
        images = self._batch(stack_views(request.images, cameras, size))
        masks = torch.zeros_like(images[..., 0])
        if self.card.uses_masks:
            masks = self._batch(stack_views(request.masks, cameras, size)) / 255
        committed = self._batch(request.committed)
        tool = self._batch(tool_features(self._kinematics, request.joints))

        visual, log_attention = network.encoder(images, masks)
        state = network.state(tool, self._batch(request.joints), committed)
        condition = network.condition(visual, mask_geometry(masks), state)
        shape = (request.candidates, self.card.timing.chunk_ticks, len(request.joints))
        noise = self._batch(np.random.default_rng(request.seed).standard_normal(shape))[0]
        chunks = network.sample(condition, committed, noise)
        if not chunks.isfinite().all():
            raise SkillWeaveError(f"The {self.card.subtask} policy planned NaN. Train it again.")
        attention = (log_attention[0] - log_attention[0].amax((1, 2), keepdim=True)).exp()
        return Plan(
            chunks=chunks.cpu().numpy(),
            remaining_s=FAR_FROM_END_S * network.remaining_logit(condition).sigmoid().item(),
            attention=dict(zip(cameras, (255 * attention).byte().cpu().numpy(), strict=True)),
        )

    def warm_up(self, candidates: int) -> None:
        """Plan once from blank pictures. The first plan of each size takes several times longer."""
        cameras, size = self.card.embodiment.cameras, self.card.image_size
        images = dict.fromkeys(cameras, np.zeros((size, size, 3), np.uint8))
        masks = dict.fromkeys(cameras, np.zeros((size, size), np.uint8))
        committed = np.tile(self._home, (self.card.timing.committed_ticks, 1))
        name = self.card.subtask
        self.plan(PlanRequest(name, 0.0, images, masks, self._home, committed, candidates, seed=0))

    def _check(self, request: PlanRequest) -> None:
        card = self.card
        views = [request.images, request.masks] if card.uses_masks else [request.images]
        if any(camera not in view for view in views for camera in card.embodiment.cameras):
            raise SkillWeaveError(
                f"Give an image and a mask for each of {card.embodiment.cameras}."
            )
        if len(request.committed) != card.timing.committed_ticks:
            raise SkillWeaveError(f"Give {card.timing.committed_ticks} committed targets.")
        if not 1 <= request.candidates <= MAX_CANDIDATES:
            raise SkillWeaveError(f"Ask for 1 to {MAX_CANDIDATES} candidates.")

    def _batch(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.tensor(array[None], dtype=torch.float32, device=self._device)
