"""Scripted demonstrations in the twin. It carries on from whatever is already on disk."""

from functools import partial
from itertools import count, islice

from skillweave.project import Project
from skillweave_collect.recorder import require_modality
from skillweave_core.task import Subtask
from skillweave_core.workers import in_parallel
from skillweave_sim.recording import record_demonstration
from skillweave_sim.scenes import scene_for
from skillweave_sim.shared_twin import shared_twin
from skillweave_sim.twin import random_stream


def collect(project: Project, subtasks: list[Subtask], episodes: int, seed: int) -> None:
    """Record until each sub-task has this many."""
    scene_for(project.task)
    project.require_episodes_from(twin=True)
    for subtask in subtasks:
        require_modality(project.folder, subtask)
        used = project.folder.used_indices(subtask.name)
        lacking = max(0, episodes - len(project.folder.episodes(subtask.name)))
        indices = list(islice((index for index in count() if index not in used), lacking))
        in_parallel(partial(_record, project, subtask, seed), indices, f"collect {subtask.name}")


def _record(project: Project, subtask: Subtask, seed: int, index: int) -> None:
    twin, cameras = shared_twin(project.robot, scene_for(project.task))
    rng = random_stream(f"demonstrate {subtask.name}", seed, index)
    record_demonstration(twin, cameras, subtask, rng, project.folder.episode(subtask.name, index))
