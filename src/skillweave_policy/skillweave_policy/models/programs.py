"""All that a rollout asks of a model, as modules from tensors to tensors that can be exported."""

from pathlib import Path

from torch import Tensor, nn

from skillweave_policy.cards import Card, MaskPredictorCard, PolicyCard
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.mask_unet import MaskNetwork
from skillweave_policy.models.vision import mask_geometry
from skillweave_policy.planning import FAR_FROM_END_S
from skillweave_policy.storage import load_weights


class Planner(nn.Module):
    """Encodes an observation once, and denoises all the candidates as one batch."""

    def __init__(self, network: PolicyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        images: Tensor,
        masks: Tensor,
        tool: Tensor,
        joints: Tensor,
        committed: Tensor,
        noise: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Chunks shaped as `noise`, the seconds left, and each view's attention up to 255.

        `images` (views, size, size, 3) and `masks` (views, size, size) are bytes.
        """
        network, committed, masks = self.network, committed[None], masks[None].float() / 255
        visual, log_attention = network.encoder(images[None].float(), masks)
        state = network.state(tool[None], joints[None], committed)
        condition = network.condition(visual, mask_geometry(masks), state)
        attention = (log_attention[0] - log_attention[0].amax((1, 2), keepdim=True)).exp()
        return (
            network.sample(condition, committed, noise),
            FAR_FROM_END_S * network.remaining_logit(condition).sigmoid(),
            (255 * attention).byte(),
        )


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
        return [Planner(network).eval()]
    return [Segmenter(network, view).eval() for view in range(len(network.views))]
