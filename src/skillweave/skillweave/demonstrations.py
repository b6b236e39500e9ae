"""The collect and label stages, in the twin. Both carry on from whatever is already on disk."""

from functools import partial
from pathlib import Path

from skillweave.project import Project
from skillweave.workers import in_parallel, worker_twin
from skillweave_collect.labelling import label_episode, unlabelled_episodes
from skillweave_core.episode import recorded_modality
from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import Subtask
from skillweave_sim.recording import record_demonstration, true_masks
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import random_stream


def collect(project: Project, subtasks: list[Subtask], episodes: int, seed: int) -> None:
    """Record scripted demonstrations until each sub-task has this many."""
    scene_for(project.task)
    for subtask in subtasks:
        present = set(project.folder.episodes(subtask.name))
        for episode in sorted(present):
            if (modality := recorded_modality(episode)) not in (None, subtask.modality):
                raise SkillWeaveError(
                    f"{episode} is {modality}, but the task file has {subtask.modality}. Move "
                    "those episodes away, or give the task another name."
                )
        free = (
            i for i in range(episodes) if project.folder.episode(subtask.name, i) not in present
        )
        indices = list(free)[: max(0, episodes - len(present))]
        in_parallel(partial(_record, project, subtask, seed), indices, f"collect {subtask.name}")


def label(project: Project) -> None:
    """Give each episode its masks, from the twin's segmentation."""
    scene_for(project.task)
    in_parallel(
        partial(_label, project), unlabelled_episodes(project.task, project.folder), "label"
    )


def _record(project: Project, subtask: Subtask, seed: int, index: int) -> None:
    twin, cameras = worker_twin(project.robot, scene_for(project.task))
    rng = random_stream(f"demonstrate {subtask.name}", seed, index)
    record_demonstration(twin, cameras, subtask, rng, project.folder.episode(subtask.name, index))


def _label(project: Project, episode: Path) -> None:
    twin, cameras = worker_twin(project.robot, scene_for(project.task))
    label_episode(episode, project.task, project.folder, partial(true_masks, twin, cameras))
