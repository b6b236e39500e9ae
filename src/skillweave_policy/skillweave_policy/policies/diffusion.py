"""Our diffusion policy, ready to plan."""

import numpy as np

from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import MAX_CANDIDATES
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import open_engines
from skillweave_policy.inputs import Proprioception, stack_masks, stack_views
from skillweave_policy.policies import Plan, PlanRequest
from skillweave_policy.skills import Skill


class DiffusionPolicy:
    """It keeps no history: the same request always gets the same plan."""

    def __init__(self, skill: Skill) -> None:
        self.card = PolicyCard.load(skill.folder, skill.robot)
        (self._engine,) = open_engines(skill.folder, self.card, skill.threads)
        self._proprioception = Proprioception(skill.robot)
        self._home = skill.robot.home
        for candidates in {1, skill.subtask.steering.candidates}:
            self.warm_up(candidates)

    def plan(self, request: PlanRequest) -> Plan:
        self._check(request)
        cameras, canvas = self.card.embodiment.cameras, self.card.canvas
        images = stack_views(request.images, cameras, canvas)
        both = request.masks, request.first_masks or request.masks
        masks = np.stack([stack_masks(each, self.card.objects, cameras, canvas) for each in both])
        state = self._proprioception(request.joints, request.committed)
        shape = (request.candidates, self.card.timing.chunk_ticks, len(request.joints))
        noise = np.random.default_rng(request.seed).standard_normal(shape)
        numbers = [values.astype(np.float32) for values in (state, request.committed, noise)]
        chunks, remaining_s, *attention = self._engine(images, masks, *numbers)
        by_camera = self._by_camera(attention[0], request) if attention else {}
        return Plan(chunks, remaining_s.item(), by_camera)

    def warm_up(self, candidates: int) -> None:
        """Plan once from blank pictures. The first plan of each size takes several times longer."""
        cameras, shape = self.card.embodiment.cameras, self.card.canvas.shape
        images = dict.fromkeys(cameras, np.zeros((*shape, 3), np.uint8))
        blank = dict.fromkeys(cameras, np.zeros(shape, np.uint8))
        masks = dict.fromkeys(self.card.objects, blank)
        committed = np.tile(self._home, (self.card.timing.committed_ticks, 1))
        self.plan(PlanRequest("", 0.0, images, masks, self._home, committed, candidates, seed=0))

    def _by_camera(self, attention: Pixels, request: PlanRequest) -> dict[str, Pixels]:
        """Each view's map for all its objects, without the cells of the canvas's black."""
        cameras, canvas = self.card.embodiment.cameras, self.card.canvas
        maps = attention.reshape(len(cameras), -1, *attention.shape[1:]).max(axis=1)
        cell = canvas.width / maps.shape[2]
        parts = (np.ceil(np.divide(canvas.part_for(request.images[c]), cell)) for c in cameras)
        return {
            camera: whole[: int(rows), : int(columns)]
            for camera, whole, (rows, columns) in zip(cameras, maps, parts, strict=True)
        }

    def _check(self, request: PlanRequest) -> None:
        card, cameras = self.card, self.card.embodiment.cameras
        both = request.masks, request.first_masks or request.masks
        views = [request.images, *(each.get(name, {}) for each in both for name in card.objects)]
        if any(camera not in view for view in views for camera in cameras):
            raise SkillWeaveError(
                f"Give an image, and a mask of each of {card.objects}, for each of {cameras}."
            )
        if len(request.committed) != card.timing.committed_ticks:
            raise SkillWeaveError(f"Give {card.timing.committed_ticks} committed targets.")
        if not 1 <= request.candidates <= MAX_CANDIDATES:
            raise SkillWeaveError(f"Ask for 1 to {MAX_CANDIDATES} candidates.")
