"""An evaluation in words."""

import shlex
from collections.abc import Sequence
from typing import Any

MOST_LISTED = 10


def describe(result: dict[str, Any]) -> str:
    """An evaluation as a table."""
    intervals = result["intervals"]
    rows = [(name, rate, intervals["subtasks"][name]) for name, rate in result["subtasks"].items()]
    rows.append(("end to end", result["end_to_end"], intervals["end_to_end"]))
    rows.append(("last goal holds", result["goal"], intervals["goal"]))
    lines = [f"Success in {result['episodes']} episodes from seed {result['seed']} (95 % interval)"]
    lines += [
        f"  {name:<24}{rate:>5.0%}  ({low:.0%} to {high:.0%})" for name, rate, (low, high) in rows
    ]
    if (efficiency := result["composition_efficiency"]) is not None:
        lines.append(f"  {'composition efficiency':<24}{efficiency:>5.0%}")
    lines += [f"Failed {count} x at {cause}" for cause, count in result["failures"].items()]
    return "\n".join(lines)


def replays(result: dict[str, Any], arguments: Sequence[str]) -> list[str]:
    """For each failure, the command that shows it. `arguments` name the task and its skills."""
    options = [f"--subtask={name}" for name in result["only"]]
    options += [f"--steering={result['hand_off']}"] * (result["hand_off"] != "on")
    options += [f"--speed={result['speed']}"] * (result["speed"] != 1)
    options += ["--changed-room"] * result["changed_room"] + ["--shaken"] * result["shaken"]
    command = shlex.join(["skillweave", "eval", *arguments, *options])
    lines, failed = [], [each for each in result["rollouts"] if each["failure"]]
    for rollout in failed[:MOST_LISTED]:
        again = f"{command} --no-alone --report --episodes 1 --seed {rollout['seed']}"
        lines += [
            f"Seed {rollout['seed']}, {rollout['failure']}",
            f"  {rollout['report'] or again}",
        ]
    if others := [str(rollout["seed"]) for rollout in failed[MOST_LISTED:]]:
        lines.append(f"The other seeds that failed: {', '.join(others)}")
    return lines
