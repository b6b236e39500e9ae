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
    if task.scene not in SCENES:
        raise SkillWeaveError(
            f"Task {task.name} has no scene in the twin. Set `scene` to one of {list(SCENES)}."
        )
    scene = SCENES[task.scene]
    for subtask in task.subtasks:
        if subtask.name not in scene.subtasks or subtask.object not in scene.objects:
            raise SkillWeaveError(
                f"Scene {task.scene} has no sub-task {subtask.name} with object {subtask.object}. "
                f"Use the sub-tasks {list(scene.subtasks)} and objects {list(scene.objects)}."
            )
    return scene
