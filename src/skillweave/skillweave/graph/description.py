"""The graphs, as data."""

import time
from dataclasses import dataclass
from pathlib import Path

from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.cards import PolicyCard

BACKENDS = {"sim": "skillweave_sim.node"}
RESULTS_FILE = "results.json"
MAX_SEED = 2**31


@dataclass(frozen=True)
class NodeSpec:
    """A process that runs `python -m module`. When any of them ends, so does the graph."""

    name: str
    module: str
    parameters: dict[str, str | int | bool]


@dataclass(frozen=True)
class Rollouts:
    """What to do once the graph is up. Reports and results go into `folder`."""

    folder: Path
    episodes: int
    steering: bool


def new_run_folder(project: Project) -> Path:
    return project.folder.runs / time.strftime("%Y-%m-%d_%H-%M-%S")


def execution_graph(
    project: Project, policies: Path, backend: str, seed: int, rollouts: Rollouts | None
) -> list[NodeSpec]:
    """The nodes that execute a task. Without `rollouts`, they wait for an ExecuteTask goal."""
    if backend not in BACKENDS:
        raise SkillWeaveError(f"There is no backend {backend!r}. Use: {', '.join(BACKENDS)}.")
    if not 0 <= seed < MAX_SEED:
        raise SkillWeaveError(f"Choose a seed from 0 to {MAX_SEED - 1}.")
    for subtask in project.task.subtasks:
        PolicyCard.load_for(subtask, policies, project.robot)

    def node(name: str, module: str, **parameters: str | int | bool) -> NodeSpec:
        files = {"task_file": str(project.task_file), "robot_file": str(project.robot_file)}
        return NodeSpec(name, module, {**files, **parameters})

    def policy_node(name: str, module: str, **parameters: str) -> NodeSpec:
        return node(name, f"skillweave_policy.nodes.{module}", policies=str(policies), **parameters)

    nodes = [node("twin", BACKENDS[backend], seed=seed), policy_node("sequencer", "sequencer")]
    if project.task.masked_objects:
        nodes.append(policy_node("mask_predictor", "mask_predictor"))
    for subtask in project.task.subtasks:
        nodes.append(policy_node(f"policy_{subtask.name}", "policy_server", subtask=subtask.name))
    if rollouts is not None:
        nodes.append(
            node(
                "runner",
                "skillweave.graph.runner",
                folder=str(rollouts.folder),
                seed=seed,
                episodes=rollouts.episodes,
                steering=rollouts.steering,
            )
        )
    return nodes
