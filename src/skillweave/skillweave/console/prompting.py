"""Editing a task's prompts for SAM 2.1, and telling which are still missing."""

import threading
from collections.abc import Callable
from typing import Any

from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.robot import Robot
from skillweave_core.task import Task


class Prompting:
    """Each change reads the file anew, so that edits made by hand meanwhile are kept."""

    def __init__(self, task: Task, robot: Robot, folder: TaskFolder) -> None:
        self._objects, self._cameras = task.labelled_objects, list(robot.cameras)
        self._folder = folder
        self._writing = threading.Lock()

    def overview(self, episode: str) -> dict[str, Any]:
        """Every prompt, and for each object and camera, those that this episode would use."""
        file = Prompts.load(self._folder.prompts)
        views = [
            {
                "object": name,
                "camera": camera,
                "examples": [each.model_dump() for each in file.examples(episode, camera, name)],
                "is_unseen": name in file.unseen.get(camera, ()),
            }
            for name in self._objects
            for camera in self._cameras
        ]
        return {"prompts": [prompt.model_dump() for prompt in file.prompts], "views": views}

    def add(self, prompt: Prompt) -> None:
        self._folder.find(prompt.episode)
        self._require_known(prompt.camera, prompt.object)
        self._change(lambda file: file.with_prompt(prompt))

    def remove(self, prompt: Prompt) -> None:
        self._change(lambda file: file.replacing(p for p in file.prompts if p != prompt))

    def set_unseen(self, camera: str, object_name: str, is_unseen: bool) -> None:
        self._require_known(camera, object_name)
        self._change(lambda file: file.with_unseen(camera, object_name, is_unseen))

    def _require_known(self, camera: str, object_name: str) -> None:
        if camera not in self._cameras or object_name not in self._objects:
            raise SkillWeaveError(
                f"Name one of the cameras {self._cameras} and one of the objects {self._objects}."
            )

    def _change(self, edit: Callable[[Prompts], Prompts]) -> None:
        with self._writing:
            edit(Prompts.load(self._folder.prompts)).save(self._folder.prompts)
