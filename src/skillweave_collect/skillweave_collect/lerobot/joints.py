"""Which of a data set's numbers are which joints, and in what units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillweave_collect.lerobot.format import ACTION, STATE, Extras, Info
from skillweave_collect.lerobot.naming import words_of
from skillweave_collect.lerobot.units import SCALES, Unit
from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError

MEASURED = "measured"  # in place of the action's feature
HAND_WORD = re.compile(
    r"(hand|grip(per)?|finger|jaw|claw|thumb|index|middle|ring|pinky|little|[imr]f|th)s?\d*"
)
MAX_RADIANS, MAX_DEGREES, MAX_PERCENT, MAX_JAW_METRES = 2.1 * math.pi, 380, 105, 0.15
MAX_POSITION = 11  # in our units; with its margin, a robot file takes no wider range
USE_MEASURED = (
    f"Name a feature of joint targets with --action, or use --action {MEASURED} to learn from the "
    "measured motion."
)


@dataclass(frozen=True)
class Columns:
    """For each joint, the arm's first: its name, and its place in the state and the action."""

    names: list[str]
    arm_count: int
    state: str
    action: str
    in_state: list[int]
    in_action: list[int]

    def joints(self, vectors: dict[str, Floats]) -> Floats:
        return vectors[self.state][:, self.in_state]

    def commands(self, vectors: dict[str, Floats]) -> Floats:
        """Those in force at each frame. An action is chosen on seeing a frame, so is the next's."""
        if self.action == self.state:
            return self.joints(vectors)
        actions = vectors[self.action][:, self.in_action]
        return np.concatenate([actions[:1], actions[:-1]])


def find_columns(
    info: Info, state: str | None, action: str | None, hand: Sequence[str] | None
) -> Columns:
    """`hand` names the hand's joints. If it is None, their names tell."""
    state = _feature(info, state, (STATE, "state"), "Name that of the joints with --state.")
    if action != MEASURED:
        action = _feature(info, action, (ACTION, "actions"), USE_MEASURED)
    action = state if action == MEASURED else action
    measured, told = info.features[state], info.features[action]
    names = measured.element_names or (told.shape == measured.shape and told.element_names)
    names = names or [f"joint{number + 1}" for number in range(measured.shape[0])]
    if (commanded := told.element_names or []) and set(commanded) <= set(names):
        # The state may hold more, such as speeds.
        pairs = [(at, commanded.index(name)) for at, name in enumerate(names) if name in commanded]
    elif told.shape == measured.shape:
        pairs = [(at, at) for at in range(len(names))]
    else:
        raise SkillWeaveError(
            f"{action} has {told.shape[0]} numbers and {state} has {len(names)}, and their names "
            f"do not match. {USE_MEASURED}"
        )
    used = [names[at] for at, _ in pairs]
    if hand is None:
        hand = [name for name in used if any(map(HAND_WORD.fullmatch, words_of(name)))]
    if unknown := set(hand) - set(used):
        raise SkillWeaveError(f"There is no joint {min(unknown)}. Give --hand some of {used}.")
    hand = hand if set(hand) != set(used) else []  # a robot needs an arm
    pairs.sort(key=lambda pair: names[pair[0]] in hand)
    in_state, in_action = map(list, zip(*pairs, strict=True))
    arm_count = len(used) - len(set(hand))
    return Columns([names[at] for at in in_state], arm_count, state, action, in_state, in_action)


def find_units(
    columns: Columns, joints: Floats, arm: Unit | None, hand: Unit | None, extras: Extras | None
) -> list[Unit]:
    """Each joint's: as given, or as our export noted, or as the measured `joints` suggest."""
    if extras is not None and not (arm or hand):
        return [Unit.METRES if name in extras.prismatic else Unit.RADIANS for name in columns.names]
    split, names = columns.arm_count, columns.names
    units = [arm or _arm_unit(joints[:, :split], names[:split])] * split
    if names[split:]:
        units += [hand or _hand_unit(joints[:, split:])] * len(names[split:])
    for name, unit, most in zip(names, units, np.abs(joints).max(axis=0), strict=True):
        if most * SCALES.get(unit, 1) > MAX_POSITION:
            raise SkillWeaveError(f"{name} reaches {most:.4g}, so is not in {unit}. Give others.")
    return units


def require_targets(columns: Columns, joints: Floats, commands: Floats) -> None:
    """Actions may also be steps, speeds or tool poses, which no joint follows."""
    error, travel = np.abs(commands - joints), np.ptp(joints, axis=0)
    spread = joints.std(axis=0)
    unlike = np.median(error, axis=0) > 0.2 + travel / 4
    unlike |= (spread > 0.02) & (commands.std(axis=0) < spread / 4)
    # Fingers stop short of their targets for as long as they hold something.
    hand = slice(columns.arm_count, None)
    unlike[hand] = (np.percentile(error, 90, axis=0) > 0.1 + 2 * travel)[hand]
    if unlike.any():
        at = int(unlike.argmax())
        told, found = (f"{v[:, at].min():.3g} to {v[:, at].max():.3g}" for v in (commands, joints))
        raise SkillWeaveError(
            f"{columns.names[at]} does not follow {columns.action}, which goes from {told} while "
            f"the joint goes from {found}. {USE_MEASURED}"
        )


def _feature(info: Info, given: str | None, usual: tuple[str, ...], remedy: str) -> str:
    vectors = [k for k, f in info.features.items() if "float" in f.dtype and len(f.shape) == 1]
    for key in (given,) if given else usual:
        if key in vectors and info.features[key].shape[0] > 0:
            return key
    raise SkillWeaveError(f"The data set has no {given or usual[0]}, only {vectors}. {remedy}")


def _arm_unit(joints: Floats, names: list[str]) -> Unit:
    most = np.abs(joints).max(axis=0)
    if most.max() <= MAX_RADIANS:
        return Unit.RADIANS
    if most.max() <= MAX_DEGREES and (most[most > 0] > MAX_RADIANS).mean() > 0.5:
        return Unit.DEGREES
    raise SkillWeaveError(
        f"{names[most.argmax()]} reaches {most.max():.4g}, so the arm's unit is unclear. Give "
        "--arm-unit, or if that joint is a gripper, name it with --hand."
    )


def _hand_unit(joints: Floats) -> Unit:
    if (most := np.abs(joints).max()) <= MAX_RADIANS:
        return Unit.METRES if joints.shape[1] <= 4 and 0 < most <= MAX_JAW_METRES else Unit.RADIANS
    if most <= MAX_PERCENT and joints.min() >= 100 - MAX_PERCENT:
        return Unit.PERCENT
    if most <= MAX_DEGREES:
        return Unit.DEGREES
    raise SkillWeaveError(f"The hand reaches {most:.4g}, so its unit is unclear. Give --hand-unit.")
