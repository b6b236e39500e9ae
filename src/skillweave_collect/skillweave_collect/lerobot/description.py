"""A robot file, a task file and a preset that fit some demonstrations."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from skillweave_collect.lerobot.joints import Columns
from skillweave_collect.lerobot.units import LENGTHS, Unit
from skillweave_core.arrays import Floats
from skillweave_core.staging import staged
from skillweave_core.units import JOINT_CEILINGS

RANGE_MARGIN, SPEED_MARGIN = 0.05, 1.25  # beyond what was demonstrated
LEAST_MARGIN, LEAST_SPEED, LEAST_ACCELERATION = 0.01, 0.1, 1.0
TIME_MARGIN, MAX_TIME_LIMIT_S = 2, 600
PRESET_COMMENTS = (
    "For people's demonstrations. Their fingers drift, instead of going between a few poses,",
    "and their own wavering already shows much of what stray_commands adds.",
)
PRESET = {
    "extends": "cpu",
    "model": {"hand_offsets": True},
    "training": {"augmentations": {"stray_commands": {"arm": 0.001, "hand": 0.005}}},
}


def describe_joints(
    columns: Columns, units: list[Unit], takes: Sequence[tuple[Floats, Floats]], rate_hz: float
) -> dict[str, Any]:
    """The robot file's groups, from each take's measured joints and commands."""
    seen = np.concatenate([values for take in takes for values in take])
    margin = np.maximum(RANGE_MARGIN * np.ptp(seen, axis=0), LEAST_MARGIN)
    lower, upper = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    home = np.median([joints[0] for joints, _ in takes], axis=0)

    def limit(order: int, least: float) -> Floats:
        changes = np.concatenate([np.abs(np.diff(joints, order, axis=0)) for joints, _ in takes])
        # Not the very highest, which one glitch would set.
        highest = np.percentile(changes, 99.9, axis=0) if len(changes) else np.zeros_like(home)
        return np.asarray(np.maximum(SPEED_MARGIN * highest * rate_hz**order, least))

    speeds, accelerations = limit(1, LEAST_SPEED), limit(2, LEAST_ACCELERATION)
    joints = [
        {"name": name, "type": _kind(unit), "range": np.round([low, high], 4).tolist()}
        for name, unit, low, high in zip(columns.names, units, lower, upper, strict=True)
    ]
    groups = {}
    for group, part in (
        ("arm", slice(columns.arm_count)),
        ("hand", slice(columns.arm_count, None)),
    ):
        if joints[part]:
            ceilings = [JOINT_CEILINGS[group, _kind(unit)] for unit in units[part]]
            speed = min(float(speeds[part].max()), *(most.speed for most in ceilings))
            acceleration = min(
                float(accelerations[part].max()), *(c.acceleration for c in ceilings)
            )
            groups[group] = {
                "max_speed": round(speed, 2),
                "max_acceleration": round(acceleration, 1),
                "home": home[part].round(4).tolist(),
                "joints": joints[part],
            }
    return groups


def _kind(unit: Unit) -> str:
    return "prismatic" if unit in LENGTHS else "revolute"


def time_limit(longest_s: float) -> int:
    return min(math.ceil(TIME_MARGIN * longest_s), MAX_TIME_LIMIT_S)


def write_yaml(path: Path, comments: Sequence[str], content: dict[str, Any]) -> None:
    heading = "".join(f"# {' '.join(filter(str.isprintable, c.split()))}\n" for c in comments)
    body = yaml.safe_dump(content, default_flow_style=None, sort_keys=False, width=100)
    with staged(path) as draft:
        draft.write_text(heading + body, encoding="utf-8")
