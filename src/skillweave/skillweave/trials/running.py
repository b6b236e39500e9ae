"""Beginning or resuming a series of trials on the graph."""

import json
from collections.abc import Sequence
from dataclasses import replace

from skillweave.console.terminal import forwarding_keys
from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices, execution_graph, prepare_skills
from skillweave.graph.node_spec import NodeSpec, task_node
from skillweave.graph.supervisor import run_to_end
from skillweave.project import Project
from skillweave.trials.series import Series
from skillweave_core.files import TaskFolder

# By the teleoperation file's command, what its keys do in trials. No verdict's key moves the robot.
TRIAL_KEYS = {
    "next": "proceed",
    "take": "succeeded",
    "discard": "failed",
    "redo": "void",
    "undo": "retract",
    "enable": "enable",
    "stop": "stop",
}


def run_trials(
    project: Project,
    name: str,
    policies: Sequence[str],
    placements: int | None,
    backend: Backend,
    seed: int,
    steering: bool,
    devices: Devices,
) -> None:
    # A mistake in these must not leave a series behind that holds on to it.
    backend.nodes(project, seed)
    devices.settings(backend)
    series = Series.begin_or_resume(
        project, name, policies, placements, backend.name, seed, steering
    )
    with TaskFolder(series.folder).locked():
        graph = trial_graph(project, series, backend, devices)
        with forwarding_keys(graph):
            run_to_end(graph, quiet=False)


def trial_graph(
    project: Project, series: Series, backend: Backend, devices: Devices
) -> list[NodeSpec]:
    """The nodes of an execution with every contender's skills, led by a person at the console."""
    sets = len(series.plan.contenders)
    for index in range(1, sets):
        prepare_skills(project, series.skills / str(index))
    nodes = execution_graph(project, series.skills / "0", backend, series.plan.seed, None)
    keys = devices.settings(backend).keys
    own_keys = {TRIAL_KEYS[name]: own for name, own in keys.items() if name in TRIAL_KEYS}
    changes: dict[str, dict[str, str | int | bool]] = {
        "policies": {"policies": str(series.skills), "policy_sets": sets},
        "trial_keys": {"trial_keys": json.dumps(own_keys)},
    }
    for key, change in changes.items():
        nodes = [
            replace(n, parameters=n.parameters | change) if key in n.parameters else n
            for n in nodes
        ]
    runner = task_node(
        project,
        "runner",
        "skillweave.graph.trial_runner",
        series=str(series.folder),
        data=str(project.folder.root),
        backend=backend.name,
        steering=series.plan.steering,
    )
    return [*nodes, runner]
