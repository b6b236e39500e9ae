"""Success rates in the twin: each sub-task from its own resets, and the whole task."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from skillweave.evaluation.results import Rollout, commonest_first, interval
from skillweave.evaluation.rollout import Models, roll_out
from skillweave.project import Project
from skillweave_core.task import Subtask
from skillweave_core.workers import in_parallel
from skillweave_policy.outcomes import Code
from skillweave_sim.scenes import scene_for
from skillweave_sim.shared_twin import shared_twin

_models: dict[Path, Models] = {}


def measure(
    project: Project,
    policies: Path,
    chains: Sequence[Sequence[Subtask]],
    seeds: Sequence[int],
    steering: bool = True,
    changed_room: bool = False,
) -> list[list[Rollout]]:
    """For each chain of sub-tasks, its rollout for each seed."""
    scene_for(project.task)
    Models(project, policies)  # refuse bad policies at once, and export them only once
    work = partial(_episode, project, policies, chains, steering, changed_room)
    return [list(runs) for runs in zip(*in_parallel(work, seeds, "evaluate"), strict=True)]


def composition_efficiency(end_to_end: float, alone: Iterable[float]) -> float:
    return min(1.0, end_to_end / expected) if (expected := math.prod(alone)) else 0.0


def evaluate(
    project: Project, policies: Path, episodes: int, seed: int, steering: bool, changed_room: bool
) -> dict[str, Any]:
    """The JSON of `skillweave eval`. Episode i has the seed `seed + i`, as on the graph."""
    subtasks, seeds = project.task.subtasks, range(seed, seed + episodes)
    chains = list(dict.fromkeys([subtasks, *((subtask,) for subtask in subtasks)]))
    measured = measure(project, policies, chains, seeds, steering, changed_room)
    chained, alone = measured[0], measured[-len(subtasks) :]
    names = [subtask.name for subtask in project.task.subtasks]

    whole = [rollout.succeeded for rollout in chained]
    parts = {name: [r.succeeded for r in runs] for name, runs in zip(names, alone, strict=True)}
    rates = {name: sum(successes) / episodes for name, successes in parts.items()}
    return {
        "end_to_end": sum(whole) / episodes,
        "subtasks": rates,
        "composition_efficiency": composition_efficiency(sum(whole) / episodes, rates.values()),
        "intervals": {
            "end_to_end": interval(whole),
            "subtasks": {name: interval(successes) for name, successes in parts.items()},
        },
        "failures": commonest_first(first_failure(r) for r in chained if not r.succeeded),
        "episodes": episodes,
        "seed": seed,
        "steering": steering,
        "changed_room": changed_room,
    }


def describe(result: dict[str, Any]) -> str:
    """An evaluation as a table."""
    intervals = result["intervals"]
    rows = [(name, rate, intervals["subtasks"][name]) for name, rate in result["subtasks"].items()]
    rows.append(("end to end", result["end_to_end"], intervals["end_to_end"]))
    lines = [f"Success in {result['episodes']} episodes from seed {result['seed']} (95 % interval)"]
    lines += [
        f"  {name:<24}{rate:>5.0%}  ({low:.0%} to {high:.0%})" for name, rate, (low, high) in rows
    ]
    lines.append(f"  {'composition efficiency':<24}{result['composition_efficiency']:>5.0%}")
    lines += [f"Failed {count} x at {cause}" for cause, count in result["failures"].items()]
    return "\n".join(lines)


def _episode(
    project: Project,
    policies: Path,
    chains: Sequence[Sequence[Subtask]],
    steering: bool,
    changed_room: bool,
    seed: int,
) -> list[Rollout]:
    if policies not in _models:
        _models[policies] = Models(project, policies)
    twin, cameras = shared_twin(project.robot, scene_for(project.task), changed_room)
    rollouts = [
        roll_out(twin, cameras, _models[policies], chain, steering, seed) for chain in chains
    ]
    return [replace(r, decisions=[d for d in r.decisions if d.ended or d.retry]) for r in rollouts]


def first_failure(rollout: Rollout) -> str:
    name = next(name for name, achieved in rollout.achieved.items() if not achieved)
    if rollout.outcome.code == Code.HAND_OFF_FAILED and name not in rollout.ended:
        return f"{rollout.ended[-1]}: achieved, but its hand-off was refused"
    cause = "ended unachieved" if name in rollout.ended else rollout.outcome.code.name.lower()
    return f"{name}: {cause.replace('_', ' ')}"
