"""All that a rollout asks of a model, as modules from tensors to tensors that can be exported."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from skillweave_policy.cards import Card, MaskPredictorCard, PolicyCard
from skillweave_policy.models.crops import CropEncoder
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.monitors import FAR_FROM_END_S
from skillweave_policy.storage import load_weights


class Observer(nn.Module):
    """The part of a plan that is done once, however many candidates there are."""

    def __init__(self, network: PolicyNetwork, joints: slice) -> None:
        """`joints` are the measured ones within the state."""
        super().__init__()
        self.network = network
        self._joints = joints

    def forward(self, images: Tensor, masks: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """The condition, the sampler's schedule, the seconds left and any attention of each mask.

        `images` (views, height, width, 3) and `masks` (2, views * objects, height, width) are
        bytes, and so is the attention. The masks are the present ones, and then the skill's first.
        """
        network, images = self.network, images[None].float()
        masks, first_masks = (masks.float() / 255).chunk(2)
        if isinstance(network.encoder, CropEncoder):
            crops, geometry = network.encoder.look(
                images, masks, first_masks, state[None, self._joints]
            )
            visual, attention = network.encoder(crops), []
        else:
            (visual, logs), geometry = network.encoder(images, masks), mask_geometry(masks)
            attention = [(255 * (logs[0] - logs[0].amax((1, 2), keepdim=True)).exp()).byte()]
        condition = network.condition(visual, geometry, state[None])
        remaining_s = FAR_FROM_END_S * network.remaining_logit(condition).sigmoid()
        return condition, network.schedule.clone(), remaining_s, *attention


class Denoiser(nn.Module):
    """One step for all candidates. Unrolled, each step would get its own copy of the weights."""

    def __init__(self, network: PolicyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, noisy: Tensor, step: Tensor, condition: Tensor, committed: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next step's input, and the joint targets so far: (candidates, ticks, joints)."""
        noisy, clean = self.network.denoise(noisy, step, condition)
        return noisy, self.network.action_scale.undo(clean) + self.network.origin(committed[None])


class Segmenter(nn.Module):
    def __init__(self, network: MaskNetwork, view: int) -> None:
        super().__init__()
        self.network = network
        self.view = view

    def forward(self, image: Tensor) -> tuple[Tensor]:
        """Masks (objects, height, width) from an image (height, width, 3), both as bytes."""
        return ((255 * self.network.masks(self.view, image[None].float())[0]).round().byte(),)


def programs_for(card: Card, folder: Path | None = None) -> list[nn.Module]:
    """On the CPU, with the weights saved in `folder`, or else with random ones."""
    assert isinstance(card, PolicyCard | MaskPredictorCard)
    network = PolicyNetwork(card) if isinstance(card, PolicyCard) else MaskNetwork(card)
    if folder is not None:
        load_weights(folder, network)
    if isinstance(network, PolicyNetwork):
        return [Observer(network, card.embodiment.measured_joints).eval(), Denoiser(network).eval()]
    return [Segmenter(network, view).eval() for view in range(len(network.views))]


def example_inputs(card: Card, program: nn.Module) -> tuple[Tensor, ...]:
    robot, shape = card.embodiment, card.canvas.shape
    images = torch.zeros(len(robot.cameras), *shape, 3, dtype=torch.uint8)
    if not isinstance(card, PolicyCard):
        return (images[0],)
    joints, timing = robot.joint_count, card.timing
    committed = torch.zeros(timing.committed_ticks, joints)
    if isinstance(program, Denoiser):
        noisy = torch.zeros(2, timing.chunk_ticks, joints)
        return noisy, torch.zeros(3), torch.zeros(1, card.model.condition_features), committed
    masks = torch.zeros(2, card.mask_count, *shape, dtype=torch.uint8)
    return images, masks, torch.zeros(robot.state_features)


def engine_inputs(card: Card, programs: Sequence[nn.Module]) -> list[Tensor]:
    """Examples for the programs once they are `assembled`. For a policy, of one candidate."""
    inputs = list(example_inputs(card, programs[0]))
    if isinstance(card, PolicyCard):
        noise, _, _, committed = example_inputs(card, programs[1])
        inputs += [committed, noise[:1]]
    return inputs
