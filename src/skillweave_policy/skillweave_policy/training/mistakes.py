"""The errors of a rollout, added to demonstrated motion so that a policy learns to undo them.

Demonstrations show only states that are right. A policy that has seen nothing else lets its wrist
and elbow wander off, and tells its hundred episodes apart by where exactly the arm stands.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# Standard deviations, in radians unless in metres.
ARM_COMMAND_ERROR, HAND_ERROR = 0.004, 0.02
POSTURE_ERROR = 0.03
PACE_ERROR = 0.25  # of the way that the arm is committed to
RELOCATION_M = 0.03
# Time constants, in ticks, with which the chunk returns to the demonstration.
COMMAND_RECOVERY, POSTURE_RECOVERY = 6, 10
DAMPING = 1e-4


@dataclass(frozen=True)
class Motion:
    """A batch of `tool` (9,), `joints` (joints,), and `committed` and `chunk` (ticks, joints)."""

    tool: Tensor
    joints: Tensor
    committed: Tensor
    chunk: Tensor


def with_stray_commands(motion: Motion, is_arm: Tensor) -> Motion:
    """The committed targets veer off and the chunk comes back. The fingers are misread, too."""
    spread = torch.where(is_arm.bool(), ARM_COMMAND_ERROR, HAND_ERROR)
    # A policy that only ever saw the right pace copies its own, and runs away with any excess.
    haste = PACE_ERROR * torch.randn_like(motion.joints[:, :1])
    ahead = is_arm * (motion.committed[:, -1] - motion.joints)
    error = (spread * torch.randn_like(motion.joints) + haste * ahead)[:, None]
    return Motion(
        motion.tool,
        motion.joints + HAND_ERROR * (1 - is_arm) * torch.randn_like(motion.joints),
        motion.committed + error * _ticks(motion.committed) / motion.committed.shape[1],
        motion.chunk + error * (-_ticks(motion.chunk) / COMMAND_RECOVERY).exp(),
    )


def with_displaced_arm(motion: Motion, jacobian: Tensor, fingertips: Tensor) -> Motion:
    """Move the arm in two ways that leave the object where it is relative to the fingers.

    The wrist and elbow turn about the fingertips, which the chunk undoes. And the whole scene
    slides over the table, which the chunk keeps. `jacobian` (batch, 6, arm joints) gives the
    tool's twist, and `fingertips` (batch, 3) is their centre's offset from it, in the base frame.
    """
    linear, angular = jacobian.chunk(2, dim=1)
    at_fingertips = linear + torch.linalg.cross(angular, fingertips[..., None], dim=1)
    size = 3**0.5 * POSTURE_ERROR * torch.rand_like(jacobian[:, :1, :1])
    turn = size * torch.randn_like(jacobian[:, 0, :, None])
    turn -= _least_motion(at_fingertips, at_fingertips @ turn)
    sideways = RELOCATION_M * torch.randn_like(jacobian[:, :2, :1])
    slide = _least_motion(jacobian, functional.pad(sideways, (0, 0, 0, 4)))

    moved, rotated = (jacobian @ (turn + slide)).transpose(1, 2).chunk(2, dim=2)
    axes = motion.tool[:, 3:].unflatten(1, (2, 3))
    tool_change = torch.cat([moved, torch.linalg.cross(rotated, axes)], dim=1).flatten(1)
    hand = motion.joints.shape[1] - jacobian.shape[2]
    turn, slide = (functional.pad(part.transpose(1, 2), (0, hand)) for part in (turn, slide))
    return Motion(
        motion.tool + tool_change,
        motion.joints + (turn + slide)[:, 0],
        motion.committed + turn + slide,
        motion.chunk + turn * (-_ticks(motion.chunk) / POSTURE_RECOVERY).exp() + slide,
    )


def _least_motion(jacobian: Tensor, change: Tensor) -> Tensor:
    gram = jacobian @ jacobian.mT + DAMPING * torch.eye(jacobian.shape[1], device=jacobian.device)
    motion: Tensor = jacobian.mT @ torch.linalg.solve(gram, change)
    return motion


def _ticks(targets: Tensor) -> Tensor:
    return torch.arange(1, targets.shape[1] + 1, device=targets.device)[:, None]
