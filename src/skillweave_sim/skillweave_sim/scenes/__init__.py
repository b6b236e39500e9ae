"""The scenes that a task file can name."""

from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import Task
from skillweave_sim.scene import Scene
from skillweave_sim.scenes.cube import CubeScene
from skillweave_sim.scenes.kettle import KettleScene
from skillweave_sim.scenes.nut import NutScene

SCENES: dict[str | None, type[Scene]] = {"cube": CubeScene, "kettle": KettleScene, "nut": NutScene}


def scene_for(task: Task) -> type[Scene]:
    """The task's scene, provided that it has each sub-task and object that the task names."""
    if (name := task.scene and task.scene.lower()) not in SCENES:
        raise SkillWeaveError(
            f"Task {task.name} has no scene in the twin. Set `scene` to one of {list(SCENES)}."
        )
    scene = SCENES[name]
    for subtask in task.subtasks:
        if subtask.name not in scene.subtasks or not set(subtask.objects) <= set(scene.objects):
            raise SkillWeaveError(
                f"Scene {task.scene} has no sub-task {subtask.name} with object "
                f"{', '.join(subtask.objects)}. "
                f"Use the sub-tasks {list(scene.subtasks)} and objects {list(scene.objects)}."
            )
    return scene
