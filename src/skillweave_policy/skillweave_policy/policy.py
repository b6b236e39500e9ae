"""A saved policy, ready to plan."""

from pathlib import Path

import numpy as np

from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot
from skillweave_core.task import MAX_CANDIDATES
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import open_engines
from skillweave_policy.inputs import stack_views, tool_features
from skillweave_policy.planning import Plan, PlanRequest


class Policy:
    """It keeps no history: the same request always gets the same plan."""

    def __init__(self, folder: Path, robot: Robot, threads: int = 1) -> None:
        self.card = PolicyCard.load(folder, robot)
        (self._engine,) = open_engines(folder, self.card, threads)
        self._kinematics = Kinematics(robot)
        self._home = robot.home

    def plan(self, request: PlanRequest) -> Plan:
        self._check(request)
        cameras, size = self.card.embodiment.cameras, self.card.image_size
        images = stack_views(request.images, cameras, size)
        masks = np.zeros_like(images[..., 0])
        if self.card.uses_masks:
            masks = stack_views(request.masks, cameras, size)
        tool = tool_features(self._kinematics, request.joints)
        shape = (request.candidates, self.card.timing.chunk_ticks, len(request.joints))
        noise = np.random.default_rng(request.seed).standard_normal(shape)
        numbers = [x.astype(np.float32) for x in (tool, request.joints, request.committed, noise)]
        chunks, remaining_s, attention = self._engine(images, masks, *numbers)
        if not np.isfinite(chunks).all():
            raise SkillWeaveError(f"The {self.card.subtask} policy planned NaN. Train it again.")
        return Plan(chunks, remaining_s.item(), dict(zip(cameras, attention, strict=True)))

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
        if request.fingerprint not in ("", card.fingerprint):
            raise SkillWeaveError(
                f"The {card.subtask} server holds another policy than the sequencer. Start both "
                "again, with the same policies."
            )
        views = [request.images, request.masks] if card.uses_masks else [request.images]
        if any(camera not in view for view in views for camera in card.embodiment.cameras):
            raise SkillWeaveError(
                f"Give an image and a mask for each of {card.embodiment.cameras}."
            )
        if len(request.committed) != card.timing.committed_ticks:
            raise SkillWeaveError(f"Give {card.timing.committed_ticks} committed targets.")
        if not 1 <= request.candidates <= MAX_CANDIDATES:
            raise SkillWeaveError(f"Ask for 1 to {MAX_CANDIDATES} candidates.")
