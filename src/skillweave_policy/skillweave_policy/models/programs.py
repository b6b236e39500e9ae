"""All that a rollout asks of a model, as modules from tensors to tensors that can be exported."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from skillweave_policy.cards import Card, MaskPredictorCard, PolicyCard
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.monitors import FAR_FROM_END_S
from skillweave_policy.storage import load_weights


class Observer(nn.Module):
    """The part of a plan that is done once, however many candidates there are."""

    def __init__(self, network: PolicyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, images: Tensor, masks: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The condition, the sampler's schedule, the seconds left and each mask's attention.

        `images` (views, size, size, 3) and `masks` (views * objects, size, size) are bytes, and
        so is the attention.
        """
        network, masks = self.network, masks[None].float() / 255
        visual, log_attention = network.encoder(images[None].float(), masks)
        condition = network.condition(visual, mask_geometry(masks), state[None])
        attention = (log_attention[0] - log_attention[0].amax((1, 2), keepdim=True)).exp()
        return (
            condition,
            network.schedule.clone(),
            FAR_FROM_END_S * network.remaining_logit(condition).sigmoid(),
            (255 * attention).byte(),
        )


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
        """Masks (objects, size, size) from an image (size, size, 3), both as bytes."""
        return ((255 * self.network.masks(self.view, image[None].float())[0]).round().byte(),)


def programs_for(card: Card, folder: Path | None = None) -> list[nn.Module]:
    """On the CPU, with the weights saved in `folder`, or else with random ones."""
    assert isinstance(card, PolicyCard | MaskPredictorCard)
    network = PolicyNetwork(card) if isinstance(card, PolicyCard) else MaskNetwork(card)
    if folder is not None:
        load_weights(folder, network)
    if isinstance(network, PolicyNetwork):
        return [Observer(network).eval(), Denoiser(network).eval()]
    return [Segmenter(network, view).eval() for view in range(len(network.views))]


def example_inputs(card: Card, program: nn.Module) -> tuple[Tensor, ...]:
    robot, size = card.embodiment, card.image_size
    images = torch.zeros(len(robot.cameras), size, size, 3, dtype=torch.uint8)
    if not isinstance(card, PolicyCard):
        return (images[0],)
    joints, timing = robot.joint_count, card.timing
    committed = torch.zeros(timing.committed_ticks, joints)
    if isinstance(program, Denoiser):
        noisy = torch.zeros(2, timing.chunk_ticks, joints)
        return noisy, torch.zeros(3), torch.zeros(1, card.model.condition_features), committed
    masks = torch.zeros(card.mask_count, size, size, dtype=torch.uint8)
    return images, masks, torch.zeros(robot.state_features)


def engine_inputs(card: Card, programs: Sequence[nn.Module]) -> list[Tensor]:
    """Examples for the programs once they are `assembled`. For a policy, of one candidate."""
    inputs = list(example_inputs(card, programs[0]))
    if isinstance(card, PolicyCard):
        noise, _, _, committed = example_inputs(card, programs[1])
        inputs += [committed, noise[:1]]
    return inputs
