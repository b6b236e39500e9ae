"""The errors of a rollout, added to demonstrated motion so that a policy learns to undo them.

Demonstrations show only states that are right. A policy that has seen nothing else lets its wrist
and elbow wander off, and tells its hundred episodes apart by where exactly the arm stands.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from skillweave_core.kinematics import IK_DAMPING
from skillweave_policy.preset.augmentations import (
    MissFingers,
    MissObject,
    SlideScene,
    StrayCommands,
    TurnArm,
)


@dataclass(frozen=True)
class Motion:
    """A batch of `tool` (9,), `joints` (joints,), and `committed` and `chunk` (ticks, joints)."""

    tool: Tensor
    joints: Tensor
    committed: Tensor
    chunk: Tensor


def with_stray_commands(
    motion: Motion, is_arm: Tensor, radian: Tensor, settings: StrayCommands
) -> Motion:
    """The committed targets veer off and the chunk comes back. The fingers are misread, too.

    `radian` is what stands for one in each joint's own unit.
    """
    spread = radian * torch.where(is_arm.bool(), settings.arm, settings.hand)
    # A policy that only ever saw the right pace copies its own, and runs away with any excess.
    haste = settings.pace * torch.randn_like(motion.joints[:, :1])
    ahead = is_arm * (motion.committed[:, -1] - motion.joints)
    error = (spread * torch.randn_like(motion.joints) + haste * ahead)[:, None]
    return Motion(
        motion.tool,
        motion.joints + spread * (1 - is_arm) * torch.randn_like(motion.joints),
        motion.committed + error * _ticks(motion.committed) / motion.committed.shape[1],
        motion.chunk + error * (-_ticks(motion.chunk) / settings.recovery_ticks).exp(),
    )


def with_displaced_arm(
    motion: Motion,
    jacobian: Tensor,
    fingertips: Tensor,
    turning: TurnArm | None,
    sliding: SlideScene | None,
) -> Motion:
    """Move the arm in two ways that leave the object where it is relative to the fingers.

    The wrist and elbow turn about the fingertips, which the chunk undoes. And the whole scene
    slides over the table, which the chunk keeps. `jacobian` (batch, 6, arm joints) gives the
    tool's twist, and `fingertips` (batch, 3) is their centre's offset from it, in the base frame.
    """
    turning, sliding = turning or TurnArm(angle=0), sliding or SlideScene(metres=0)
    linear, angular = jacobian.chunk(2, dim=1)
    at_fingertips = linear + torch.linalg.cross(angular, fingertips[..., None], dim=1)
    size = 3**0.5 * turning.angle * torch.rand_like(jacobian[:, :1, :1])
    turn = size * torch.randn_like(jacobian[:, 0, :, None])
    turn -= _least_motion(at_fingertips, at_fingertips @ turn)
    sideways = sliding.metres * torch.randn_like(jacobian[:, :2, :1])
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
        motion.chunk + turn * (-_ticks(motion.chunk) / turning.recovery_ticks).exp() + slide,
    )


def with_miss(motion: Motion, jacobian: Tensor, steps: Tensor, settings: MissObject) -> Motion:
    """The tool is off by `steps` (batch, 3). The chunk undoes that, and meanwhile holds back."""
    arm = _least_motion(jacobian, functional.pad(steps, (0, 3))[..., None])[..., 0]
    miss = functional.pad(arm, (0, motion.joints.shape[1] - arm.shape[1]))[:, None]
    remaining = (-_ticks(motion.chunk) / settings.recovery_ticks).exp()
    haste = 1 / (1 + (steps.norm(dim=1)[:, None, None] / settings.halting_metres) ** 2)
    return Motion(
        motion.tool + functional.pad(steps, (0, 6)),
        motion.joints + miss[:, 0],
        motion.committed + miss,
        motion.committed[:, -1:].lerp(motion.chunk, haste) + miss * remaining,
    )


def with_missing_fingers(motion: Motion, spread: Tensor, settings: MissFingers) -> Motion:
    """Where the fingers are then no longer tells where they are bound, so the policy has to look.

    `spread` (joints,) is zero for the arm.
    """
    is_off = torch.rand_like(motion.joints[:, :1]) < settings.share
    miss = (is_off * settings.size * spread * torch.randn_like(motion.joints))[:, None]
    remaining = (-_ticks(motion.chunk) / settings.recovery_ticks).exp()
    return Motion(
        motion.tool,
        motion.joints + miss[:, 0],
        motion.committed + miss,
        motion.chunk + miss * remaining,
    )


def _least_motion(jacobian: Tensor, change: Tensor) -> Tensor:
    gram = jacobian @ jacobian.mT + IK_DAMPING * torch.eye(
        jacobian.shape[1], device=jacobian.device
    )
    motion: Tensor = jacobian.mT @ torch.linalg.solve(gram, change)
    return motion


def _ticks(targets: Tensor) -> Tensor:
    return torch.arange(1, targets.shape[1] + 1, device=targets.device)[:, None]
