"""A comparison's figures as Markdown tables, plots and JSON."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from skillweave.evaluation.results import commonest_first, interval
from skillweave.project import Project
from skillweave_policy.preset import Preset

JSON_KEYS = (
    "setting",
    "method",
    "rate",
    "interval",
    "goal",
    "goal_interval",
    "efficiency",
    "against_naive",
    "failures",
)


@dataclass(frozen=True)
class Row:
    """By seed, the first failure, or nothing for a success; `naive` is that of naive chaining.

    `goals` says by seed whether the task's last goal held. Only whole chains have it.
    """

    setting: str
    method: str
    causes: dict[int, str]
    goals: dict[int, bool] | None = None
    naive: dict[int, str] | None = None
    efficiency: float | None = None

    @property
    def rate(self) -> float:
        return sum(not cause for cause in self.causes.values()) / len(self.causes)

    @property
    def interval(self) -> list[float]:
        return interval([not cause for cause in self.causes.values()])

    @property
    def goal(self) -> float | None:
        return sum(self.goals.values()) / len(self.goals) if self.goals else None

    @property
    def goal_interval(self) -> list[float] | None:
        return interval(list(self.goals.values())) if self.goals else None

    @property
    def failures(self) -> dict[str, int]:
        return commonest_first(filter(None, self.causes.values()))

    @property
    def against_naive(self) -> tuple[int, int] | None:
        """How many seeds it won, and how many it lost."""
        if self.naive is None:
            return None
        failed, naive = ({s for s in each if each[s]} for each in (self.causes, self.naive))
        return len(naive - failed), len(failed - naive)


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
        lines += _table(rows)
    (folder / "tables.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    content = {
        title.lower(): [{key: getattr(row, key) for key in JSON_KEYS} for row in rows]
        for title, rows in tables.items()
    }
    (folder / "tables.json").write_text(
        json.dumps(content | {"preset": preset.model_dump()}, indent=1), encoding="utf-8"
    )


def _table(rows: list[Row]) -> list[str]:
    columns = {
        "Setting": [row.setting for row in rows],
        "Method": [row.method for row in rows],
        "Success": [f"{row.rate:.0%}" for row in rows],
        "95 % interval": ["{:.0%} to {:.0%}".format(*row.interval) for row in rows],
        "Last goal holds": [
            "{:.0%} ({:.0%} to {:.0%})".format(row.goal or 0, *bounds)
            if (bounds := row.goal_interval)
            else ""
            for row in rows
        ],
        "Composition efficiency": [
            "" if row.efficiency is None else f"{row.efficiency:.0%}" for row in rows
        ],
        "Seeds won, lost against naive": [
            "{}, {}".format(*row.against_naive) if row.against_naive else "" for row in rows
        ],
        "Commonest failure": [
            next((f"{cause} ({count})" for cause, count in row.failures.items()), "")
            for row in rows
        ],
    }
    filled = [[title, "---", *cells] for title, cells in columns.items() if any(cells)]
    return [f"| {' | '.join(cells)} |" for cells in zip(*filled, strict=True)]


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
