"""Has the skill finished? The time left, learnt from its demonstrations whatever its policy."""

import math
from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file

from skillweave_core.errors import SkillWeaveError
from skillweave_policy.cards import WEIGHTS_FILE
from skillweave_policy.inputs import Array, Proprioception, stack_masks
from skillweave_policy.mask_moments import geometry_parts
from skillweave_policy.monitors import FAR_FROM_END_S, Moment, Monitor
from skillweave_policy.skills import TIME_LEFT, Skill

HIDDEN_LAYERS = 3
MAX_SPREADS = 6  # so that a mask that vanishes or strays is not an enormous input


def time_left_logit(weights: Mapping[str, Array], features: Array) -> Array:
    """A small perceptron. Its sigmoid is the time left, as a share of `FAR_FROM_END_S`."""
    hidden = (features - weights["scale.mean"]) / weights["scale.spread"]
    hidden = hidden.clip(-MAX_SPREADS, MAX_SPREADS)
    for layer in range(HIDDEN_LAYERS):
        hidden = hidden @ weights[f"layers.{layer}.weight"].T + weights[f"layers.{layer}.bias"]
        hidden = hidden.clip(min=0)
    return (hidden @ weights["exit.weight"].T + weights["exit.bias"])[..., 0]


class TimeLeft(Monitor):
    """It sees the joints, the committed targets and where the masks are.

    A policy that estimates the time left has seen the pictures too, and so has the last word.
    """

    def __init__(self, skill: Skill) -> None:
        self._card = skill.cards.get(folder := skill.folder / TIME_LEFT)
        stored = load_file(folder / WEIGHTS_FILE) if self._card else {}
        self._weights = {name: array.astype(np.float32) for name, array in stored.items()}
        self._subtask = skill.subtask
        self._proprioception = Proprioception(skill.robot)

    def time_left(self, moment: Moment) -> float | None:
        if math.isfinite(moment.policy_estimate_s):
            return moment.policy_estimate_s
        if (card := self._card) is None:
            if self._subtask.monitors:
                return None
            raise SkillWeaveError(
                f"Nothing can tell when {self._subtask.name} has finished. Train it on "
                "demonstrations, give it `monitors`, or have its policy give `remaining_s`."
            )
        masks = stack_masks(moment.frame.masks, card.objects, card.embodiment.cameras, card.canvas)
        geometry = np.stack(geometry_parts(masks / 255), axis=-1)
        state = self._proprioception(moment.frame.joints, moment.committed)
        features = np.concatenate([geometry.ravel(), state]).astype(np.float32)
        return FAR_FROM_END_S * (1 + math.tanh(time_left_logit(self._weights, features) / 2)) / 2
