"""The shipped scenes, a folder each, and finding the one that a task file names."""

import inspect
from pathlib import Path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.plugins import IMPORT_PATH, import_object
from skillweave_core.task import Task
from skillweave_sim.scene import Scene
from skillweave_sim.scenes.cube.demonstrators import ScriptedCubeScene
from skillweave_sim.scenes.cube.lab_demonstrators import ScriptedLabCubeScene
from skillweave_sim.scenes.kettle.demonstrators import ScriptedKettleScene
from skillweave_sim.scenes.kettle.lab_demonstrators import ScriptedKettleLabScene
from skillweave_sim.scenes.nut.demonstrators import ScriptedNutScene
from skillweave_sim.scenes.nut.lab_demonstrators import ScriptedNutLabScene

SCENES: dict[str, type[Scene]] = {
    "cube": ScriptedCubeScene,
    "cube_lab": ScriptedLabCubeScene,
    "kettle": ScriptedKettleScene,
    "kettle_lab": ScriptedKettleLabScene,
    "nut": ScriptedNutScene,
    "nut_lab": ScriptedNutLabScene,
}


def scene_for(task: Task) -> type[Scene]:
    """The task's scene, provided that it has each sub-task and object that the task names."""
    name = task.scene or ""
    scene = _own_scene(name) if IMPORT_PATH.fullmatch(name) else SCENES.get(name.lower())
    if scene is None:
        raise SkillWeaveError(
            f"Task {task.name} has no scene in the twin. Set `scene` to one of {list(SCENES)}, "
            "or name your own as module:Class."
        )
    stages = stages_of(task, scene)
    if not stages:
        raise SkillWeaveError(f"Task {task.name} only moves. Add one of {list(scene.subtasks)}.")
    for subtask in map(task.subtask, stages):
        if stages[subtask.name] not in scene.subtasks or not set(subtask.objects) <= set(
            scene.objects
        ):
            raise SkillWeaveError(
                f"Scene {task.scene} has no sub-task {subtask.name} with object "
                f"{', '.join(subtask.objects)}. "
                f"Use the sub-tasks {list(scene.subtasks)} and objects {list(scene.objects)}."
            )
    return scene


def stages_of(task: Task, scene: type[Scene]) -> dict[str, str]:
    """By sub-task, the scene's own that sets it up and judges it. A move has none."""
    return {
        s.name: Path(s.skill).name if s.skill and s.name not in scene.subtasks else s.name
        for s in task.subtasks
        if s.move_to is None
    }


def _own_scene(path: str) -> type[Scene]:
    scene = import_object(path)
    if not (inspect.isclass(scene) and issubclass(scene, Scene)):
        raise SkillWeaveError(f"{path} is not a scene. Subclass skillweave_sim.scene.Scene.")
    if missing := ", ".join(sorted(scene.__abstractmethods__)):
        raise SkillWeaveError(f"The scene {path} is incomplete. Give it the methods: {missing}.")
    return scene
