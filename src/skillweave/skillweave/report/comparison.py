"""A comparison's figures as Markdown tables, plots and JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from skillweave.project import Project
from skillweave_policy.preset import Preset


@dataclass(frozen=True)
class Row:
    """A success rate from 0 to 1, with its 95 % interval, and how often each failure came first."""

    setting: str
    method: str
    rate: float
    interval: list[float]
    failures: dict[str, int]
    efficiency: float | None = None


def write_comparison(
    project: Project, preset: Preset, seeds: range, tables: dict[str, list[Row]]
) -> None:
    task, folder = project.task, project.folder.comparison
    counts = ", ".join(f"{len(project.episodes([s]))} of {s.name}" for s in task.subtasks)
    lines = [
        f"# {task.name}",
        "",
        f"In the twin: {len(seeds)} rollouts each, from seed {seeds[0]}.",
    ]
    lines += [f"Episodes: {counts}. The preset is in tables.json."]
    tables = {
        title: sorted(rows, key=lambda row: row.setting) for title, rows in tables.items() if rows
    }
    for title, rows in tables.items():
        _plot(rows, f"{task.name}: {title.lower()}", folder / f"{title.lower()}.png")
        lines += ["", f"## {title}", "", f"![]({title.lower()}.png)", ""]
        lines += ["| | | Success | 95 % interval | Composition efficiency | Commonest failure |"]
        lines += ["|---" * 6 + "|", *map(_line, rows)]
    (folder / "tables.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    content = {title.lower(): [asdict(row) for row in rows] for title, rows in tables.items()}
    (folder / "tables.json").write_text(
        json.dumps(content | {"preset": preset.model_dump()}, indent=1), encoding="utf-8"
    )


def _line(row: Row) -> str:
    low, high = row.interval
    efficiency = "" if row.efficiency is None else f"{row.efficiency:.0%}"
    failure = next((f"{cause} ({count})" for cause, count in row.failures.items()), "")
    cells = row.setting, row.method, f"{row.rate:.0%}", f"{low:.0%} to {high:.0%}", efficiency
    return f"| {' | '.join([*cells, failure])} |"


def _plot(rows: list[Row], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 1 + 0.3 * len(rows)), layout="constrained")
    axes, settings = figure.subplots(), list(dict.fromkeys(row.setting for row in rows))
    rates = 100 * np.array([row.rate for row in rows])
    errors = np.abs(100 * np.array([row.interval for row in rows]).T - rates)
    colours = [f"C{settings.index(row.setting)}" for row in rows]
    axes.barh([f"{row.setting}: {row.method}" for row in rows], rates, xerr=errors, color=colours)
    axes.set(title=title, xlabel="success (%), with its 95 % interval", xlim=(0, 100))
    axes.invert_yaxis()
    figure.savefig(path)
