"""Between a task's sub-tasks and those that its scene knows."""

from skillweave_core.task import Task
from skillweave_sim.scenes import stages_of
from skillweave_sim.twin import Twin


class Referee:
    """Sets a twin's scene for a task's sub-tasks, and judges them, by their names in the task."""

    def __init__(self, task: Task, twin: Twin) -> None:
        self._twin = twin
        self.stages = stages_of(task, type(twin.scene))

    def reset(self, subtask: str, seed: int) -> None:
        """A move gets the scene of the task's first skill."""
        self._twin.reset_for_rollout(
            self.stages.get(subtask) or next(iter(self.stages.values())), seed
        )

    def has_achieved(self, subtask: str) -> bool:
        """A move has only to end."""
        return subtask not in self.stages or bool(self._twin.scene.succeeded(self.stages[subtask]))
