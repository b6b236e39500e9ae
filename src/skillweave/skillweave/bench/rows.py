"""A benchmark's results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    """A `ratio` above 1 is ahead of the `baseline`, which is LeRobot's figure or else a limit."""

    name: str
    ours: float
    baseline: float
    unit: str
    ratio: float
    target: float
    notes: str

    @classmethod
    def of_cost(
        cls, name: str, ours: float, baseline: float, unit: str, notes: str, target: float = 1
    ) -> "Row":
        """For time and memory, of which less is better."""
        return cls(name, ours, baseline, unit, baseline / ours, target, notes)


def as_json(rows: Sequence[Row], setting: dict[str, str]) -> dict[str, Any]:
    return {"rows": [asdict(row) for row in rows], **setting}


def as_table(rows: Sequence[Row], setting: dict[str, str]) -> str:
    lines = [f"{key}: {value}" for key, value in setting.items()]
    lines.append(f"\n{'':<32}{'ours':>10}{'baseline':>10}{'':<4}{'ratio':>8}{'target':>8}")
    for row in rows:
        figures = f"{row.ours:>10.4g}{row.baseline:>10.4g} {row.unit:<3}{row.ratio:>8.2f}"
        verdict = "" if row.ratio >= row.target else "  MISSED"
        lines += [f"{row.name:<32}{figures}{row.target:>8g}{verdict}", f"    {row.notes}"]
    return "\n".join(lines)
