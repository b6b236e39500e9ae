"""The graph that executes a task, as data."""

import time
from dataclasses import dataclass
from pathlib import Path

from skillweave.graph.backends import Backend
from skillweave.graph.node_spec import NodeSpec, task_node
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.cards import PolicyCard

RESULTS_FILE = "results.json"
MAX_SEED = 2**31


@dataclass(frozen=True)
class Rollouts:
    """What to do once the graph is up. Reports and results go into `folder`."""

    folder: Path
    episodes: int
    steering: bool


def new_run_folder(project: Project) -> Path:
    return project.folder.runs / time.strftime("%Y-%m-%d_%H-%M-%S")


def execution_graph(
    project: Project, policies: Path, backend: Backend, seed: int, rollouts: Rollouts | None
) -> list[NodeSpec]:
    """The nodes that execute a task. Without `rollouts`, they wait for an ExecuteTask goal."""
    if not 0 <= seed < MAX_SEED:
        raise SkillWeaveError(f"Choose a seed from 0 to {MAX_SEED - 1}.")
    for subtask in project.task.subtasks:
        PolicyCard.load_for(subtask, policies, project.robot)

    def policy_node(name: str, module: str, **parameters: str) -> NodeSpec:
        module = f"skillweave_policy.nodes.{module}"
        return task_node(project, name, module, policies=str(policies), **parameters)

    nodes = [*backend.nodes(project, seed), policy_node("sequencer", "sequencer")]
    if project.task.masked_objects:
        nodes.append(policy_node("mask_predictor", "mask_predictor"))
    for subtask in project.task.subtasks:
        nodes.append(policy_node(f"policy_{subtask.name}", "policy_server", subtask=subtask.name))
    if rollouts is not None:
        nodes.append(
            task_node(
                project,
                "runner",
                "skillweave.graph.runner",
                folder=str(rollouts.folder),
                backend=backend.name,
                seed=seed,
                episodes=rollouts.episodes,
                steering=rollouts.steering,
            )
        )
    return nodes
