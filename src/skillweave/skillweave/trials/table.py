"""A series of trials as a table, in each of its formats."""

import csv
import io
import json
import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

from skillweave.evaluation.results import interval
from skillweave.report.columns import aligned
from skillweave.trials.series import Series

Table = dict[str, Any]
FORMULA_SIGNS = ("=", "+", "-", "@")
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def table_of(series: Series) -> Table:
    """A trial is a success if every sub-task was."""
    plan, names = series.plan, [contender.name for contender in series.plan.contenders]
    own = [[t for t in series.counted if t.contender == index] for index in range(len(names))]
    successes = [{t.placement: all(t.verdicts.values()) for t in trials} for trials in own]
    rows = [
        {
            "name": contender.name,
            "identity": contender.identity,
            "trials": len(own[index]),
            "void": sum(t.is_void and t.contender == index for t in series.trials),
            "successes": sum(successes[index].values()),
            "interval": interval([*successes[index].values()]) if own[index] else None,
            "subtasks": {name: sum(t.verdicts[name] for t in own[index]) for name in plan.subtasks},
        }
        for index, contender in enumerate(plan.contenders)
    ]
    pairs = [
        {"first": names[one], "second": names[other]} | _paired(successes[one], successes[other])
        for one, other in combinations(range(len(names)), 2)
    ]
    return {
        "name": series.folder.name,
        "backend": plan.backend,
        "planned": series.planned,
        "policies": rows,
        "pairs": pairs,
        "trials": [t.model_dump() | {"contender": names[t.contender]} for t in series.trials],
    }


def _paired(first: dict[int, bool], second: dict[int, bool]) -> Table:
    """McNemar's exact test, two-sided, on the placements that both have had."""
    shared = first.keys() & second.keys()
    wins = sum(first[placement] > second[placement] for placement in shared)
    losses = sum(first[placement] < second[placement] for placement in shared)
    as_uneven = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    p = min(1.0, 2 * as_uneven / 2 ** (wins + losses))
    return {"placements": len(shared), "only_first": wins, "only_second": losses, "p": p}


def as_text(table: Table) -> str:
    return "\n".join([aligned(_cells(table)), "", *_remarks(table)])


def as_latex(table: Table) -> str:
    def escaped(text: str) -> str:
        # A bracket or a star at a row's start would be taken for an option of the line break.
        return "{" + text.translate(str.maketrans(LATEX)) + "}"

    head, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in _cells(table))
    columns = "l" + "r" * (len(_cells(table)[0]) - 1)
    tabular = [rf"\begin{{tabular}}{{{columns}}}", head, r"\hline", *rows, r"\end{tabular}"]
    return "\n\n".join(["\n".join(tabular), *map(escaped, _remarks(table))])


def as_csv(table: Table) -> str:
    """A row for each policy. Its p is against the first."""
    text, first = io.StringIO(), table["policies"][0]
    writer = csv.writer(text, lineterminator="\n")
    counts = ["trials", "void", "successes"]
    writer.writerow(["policies", *counts, "low", "high", *first["subtasks"], "p", "notes"])
    tests = {pair["second"]: pair["p"] for pair in table["pairs"] if pair["first"] == first["name"]}
    for row in table["policies"]:
        trials = [t for t in table["trials"] if t["contender"] == row["name"] and t["note"]]
        # A cell of notes begins with a word, so that no spreadsheet takes it for a formula.
        notes = " | ".join(f"trial {trial['number']}: {trial['note']}" for trial in trials)
        name = "'" * row["name"].startswith(FORMULA_SIGNS) + row["name"]
        figures = [*map(row.get, counts), *(row["interval"] or ("", "")), *row["subtasks"].values()]
        writer.writerow([name, *figures, tests.get(row["name"], ""), notes])
    return text.getvalue().rstrip("\n")


FORMATS: dict[str, Callable[[Table], str]] = {
    "text": as_text,
    "json": json.dumps,
    "csv": as_csv,
    "latex": as_latex,
}


def _cells(table: Table) -> list[list[str]]:
    rows = [["Policies", "Successes", "95 % interval", *table["policies"][0]["subtasks"], "Void"]]
    for row in table["policies"]:
        bounds = " to ".join(f"{bound:.0%}" for bound in row["interval"] or ())
        counts = map(str, [*row["subtasks"].values(), row["void"]])
        rows.append([row["name"], f"{row['successes']} of {row['trials']}", bounds, *counts])
    return rows


def _remarks(table: Table) -> list[str]:
    done = sum(row["trials"] for row in table["policies"])
    lines = [f"{done} of {table['planned']} trials are done, on the {table['backend']} backend."]
    lines += [
        f"In {pair['placements']} placements, only {pair['first']} succeeded in "
        f"{pair['only_first']}, and only {pair['second']} in {pair['only_second']}: "
        f"p = {pair['p']:.2g} by McNemar's exact test."
        for pair in table["pairs"]
    ]
    return lines + [
        f"Trial {t['number']} ({t['contender']}{', void' * t['is_void']}): {t['note']}"
        for t in table["trials"]
        if t["note"]
    ]
