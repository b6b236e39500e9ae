"""Success rates: the whole task, and each sub-task from its own resets."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from skillweave.api.running import load_agent, make_env
from skillweave.evaluation.results import Rollout, commonest_first, interval
from skillweave.evaluation.rollout import reported_rollout, roll_out
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.workers import in_parallel
from skillweave_policy.agent import Agent
from skillweave_policy.devices import choose_device
from skillweave_policy.outcomes import Code
from skillweave_policy.training_runs import TrainingRuns
from skillweave_sim.environments import Environment

_opened: list[tuple[Environment, Agent]] = []  # a worker's, for all its rollouts


@dataclass(frozen=True)
class Conditions:
    steering: str = "on"
    speed: float = 1.0
    changed_room: bool = False
    shaken: bool = False

    def environment(self, project: Project) -> Environment:
        return make_env(
            project, speed=self.speed, changed_room=self.changed_room, shaken=self.shaken
        )

    def open(self, project: Project, policies: Path) -> tuple[Environment, Agent]:
        agent = load_agent(project, policies, steering=self.steering, speed=self.speed)
        return self.environment(project), agent


def evaluate(
    task: Project,
    policies: str | Path | None = None,
    *,
    episodes: int = 20,
    seed: int = 0,
    steering: str = "on",
    speed: float = 1.0,
    changed_room: bool = False,
    shaken: bool = False,
    alone: bool = True,
    device: str | None = None,
    subtasks: Sequence[str] = (),
    reports: str | Path | None = None,
) -> dict[str, Any]:
    """The JSON of `skillweave eval`. Episode i has the seed `seed + i`, as on the graph.

    With `alone`, each sub-task is also measured from its own resets, if the environment has them.
    With `subtasks`, only those run, and only they need to be trained. `reports` is a folder that
    gets a page for each rollout. The other arguments are those of `load_agent` and `make_env`.
    """
    if episodes < 1 or seed < 0:
        raise SkillWeaveError("Ask for at least one episode, from a seed of 0 or more.")
    if device is not None:
        choose_device(device)
    task = task.narrowed(subtasks)
    folder = task.find_policies(policies)
    conditions = Conditions(steering, speed, changed_room, shaken)
    with closing(conditions.environment(task)) as env:
        _, info = env.reset(seed=seed)
    judged = info.get("achieved", {}) if alone else {}
    singles = [(name,) for name in info.get("can_start", ()) if name in judged]
    chains = list(dict.fromkeys([tuple(s.name for s in task.task.subtasks), *singles]))
    seeds, identity = (
        range(seed, seed + episodes),
        TrainingRuns(task.folder).identity(folder, task.task),
    )
    measured = measure(task, folder, chains, seeds, conditions, Path(reports) if reports else None)
    chained, by_chain = measured[0], dict(zip(chains, measured, strict=True))
    whole, goals = [r.succeeded for r in chained], [bool(r.goal) for r in chained]
    parts = {chain[0]: [rollout.succeeded for rollout in by_chain[chain]] for chain in singles}
    rates = {name: sum(successes) / episodes for name, successes in parts.items()}
    end_to_end = sum(whole) / episodes
    return {
        "goal": sum(goals) / episodes,
        "end_to_end": end_to_end,
        "subtasks": rates,
        "composition_efficiency": composition_efficiency(end_to_end, rates.values())
        if rates
        else None,
        "intervals": {
            "goal": interval(goals),
            "end_to_end": interval(whole),
            "subtasks": {name: interval(successes) for name, successes in parts.items()},
        },
        "failures": commonest_first(first_failure(r) for r in chained if not r.succeeded),
        "rollouts": [*map(_summary, chained)],
        "policies": identity,
        "only": [s.name for s in task.task.subtasks] if subtasks else [],
        "episodes": episodes,
        "seed": seed,
        "steering": steering != "off",
        "hand_off": steering,
        "speed": speed,
        "changed_room": changed_room,
        "shaken": shaken,
    }


def measure(
    project: Project,
    policies: Path,
    chains: Sequence[Sequence[str]],
    seeds: Sequence[int],
    conditions: Conditions | None = None,
    reports: Path | None = None,
) -> list[list[Rollout]]:
    """For each chain of sub-tasks, its rollout for each seed. `reports` are of the first chain."""
    conditions = conditions or Conditions()
    # Refuse bad skills at once, and export their networks only once.
    load_agent(project, policies, steering=conditions.steering)
    work = partial(_episode, project, policies, chains, conditions, reports)
    return [list(runs) for runs in zip(*in_parallel(work, seeds, "evaluate"), strict=True)]


def composition_efficiency(end_to_end: float, alone: Iterable[float]) -> float:
    return min(1.0, end_to_end / expected) if (expected := math.prod(alone)) else 0.0


def _episode(
    project: Project,
    policies: Path,
    chains: Sequence[Sequence[str]],
    conditions: Conditions,
    reports: Path | None,
    seed: int,
) -> list[Rollout]:
    if not _opened:
        _opened.append(conditions.open(project, policies))
    first = (
        reported_rollout(project, *_opened[0], chains[0], seed, reports / f"report_{seed}.html")
        if reports
        else roll_out(*_opened[0], chains[0], seed)
    )
    rollouts = [first, *(roll_out(*_opened[0], chain, seed) for chain in chains[1:])]
    return [replace(r, decisions=[d for d in r.decisions if d.ended or d.retry]) for r in rollouts]


def _summary(rollout: Rollout) -> dict[str, Any]:
    return {
        "seed": rollout.seed,
        "goal": rollout.goal,
        "achieved": rollout.achieved,
        "code": rollout.outcome.code.name,
        "failure": None if rollout.succeeded else first_failure(rollout),
        "report": rollout.report and str(rollout.report),
    }


def first_failure(rollout: Rollout) -> str:
    name = next(name for name, achieved in rollout.achieved.items() if not achieved)
    if rollout.outcome.code == Code.HAND_OFF_FAILED and name not in rollout.ended:
        return f"{rollout.ended[-1]}: achieved, but its hand-off was refused"
    cause = "ended unachieved" if name in rollout.ended else rollout.outcome.code.name.lower()
    return f"{name}: {cause.replace('_', ' ')}"
