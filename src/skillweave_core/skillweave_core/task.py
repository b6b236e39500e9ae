"""The task file: ordered sub-tasks, and how each is demonstrated, seen and steered."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, PositiveFloat, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.plugins import Plugin, search_beside, shipped_or_own
from skillweave_core.settings import (
    ANY_CASE,
    ONE_OR_MORE,
    Name,
    Settings,
    load_yaml,
    require_unique,
)

MAX_CANDIDATES, MAX_OBJECTS, MAX_MONITORS = 256, 8, 16


Modality = Annotated[Literal["teleop", "kinesthetic"], ANY_CASE]
Vision = Annotated[Literal["mask", "mask_paper", "raw", "inpaint"], ANY_CASE]
Words = Annotated[str, Field(min_length=1, max_length=120)]
OwnPlugin = Annotated[Plugin, shipped_or_own(())]
MASKED_VISION = ("mask", "mask_paper")
DEMONSTRATOR = "demonstrator"  # labelled like an object, where a sub-task inpaints them away


class Steering(Settings):
    """How a sub-task's ending is steered towards the start states of the next."""

    enabled: bool = True
    # `paper` hands over on the score alone, whether or not the policy has finished.
    rule: Annotated[Plugin, shipped_or_own(("finish", "paper"))] = Plugin(use="finish")
    # Whether the score also counts where the cameras see the objects.
    objects: bool = True
    terminal_s: float = Field(default=0.9, ge=0.3, le=1.2)
    candidates: int = Field(default=16, ge=1, le=MAX_CANDIDATES)
    neighbours: int = Field(default=5, ge=1, le=100)
    threshold: PositiveFloat | None = None
    quantile: float = Field(default=0.9, gt=0, le=1)
    horizon_s: float = Field(default=2.5, gt=0, le=60)


class Recovery(Settings):
    """When a sub-task counts as gone wrong, and how often it is then tried again."""

    enabled: bool = True
    stall_s: float = Field(default=3, ge=0.5, le=600)
    lost_s: float = Field(default=3, ge=0.5, le=600)
    far: float = Field(default=4, ge=1)  # times the steering threshold
    max_lag: PositiveFloat = 0.15  # rad, by which an arm joint may trail its target
    retries: int = Field(default=0, ge=0, le=10)
    rewind_s: float = Field(default=3, ge=0, le=30)


class Subtask(Settings):
    name: Name
    modality: Modality
    objects: Annotated[tuple[Name, ...], ONE_OR_MORE] = Field(
        default=(), max_length=MAX_OBJECTS, validation_alias=AliasChoices("object", "objects")
    )
    # What SAM 3 looks for, by object if there are several. Without it, the object's name.
    prompt: Words | dict[Name, Words] | None = None
    vision: Vision = "mask"
    policy: Annotated[Plugin, shipped_or_own(("diffusion",))] = Plugin(use="diffusion")
    monitors: Annotated[tuple[OwnPlugin, ...], ONE_OR_MORE] = Field((), max_length=MAX_MONITORS)
    time_limit_s: float = Field(default=30, gt=0, le=600)
    steering: Steering = Steering()
    recovery: Recovery = Recovery()

    @model_validator(mode="after")
    def _objects_are_fit(self) -> Self:
        require_unique(list(self.objects), "object")
        if DEMONSTRATOR in self.objects:
            raise ValueError(f"{DEMONSTRATOR} means the person; give the object another name")
        if self.uses_masks and not self.objects:
            raise ValueError("name the object that the masks cover, or set `vision: raw`")
        if isinstance(self.prompt, str) and len(self.objects) != 1:
            raise ValueError("give each object its prompt, as in `prompt: {cup: red cup}`")
        if unknown := set(self.prompts) - set(self.objects):
            raise ValueError(f"prompt names {sorted(unknown)}, which object does not list")
        return self

    @property
    def prompts(self) -> dict[str, str]:
        """The words given, by object."""
        return {self.objects[0]: self.prompt} if isinstance(self.prompt, str) else self.prompt or {}

    @property
    def uses_masks(self) -> bool:
        return self.vision in MASKED_VISION

    @property
    def masked_objects(self) -> list[str]:
        """Those whose masks its policy is given."""
        return list(self.objects) if self.uses_masks else []

    @property
    def has_own_policy(self) -> bool:
        return ":" in self.policy.use

    def steered_as_published(self) -> Self:
        """The paper scores the robot alone, and hands over on that score."""
        changes = {"rule": Plugin(use="paper"), "objects": False}
        return self.model_copy(update={"steering": self.steering.model_copy(update=changes)})

    @property
    def needs_training(self) -> bool:
        """Whether it cannot run without."""
        return self.uses_masks or not self.has_own_policy


class Task(Settings):
    name: Name
    robot: str
    # How it is trained: a shipped preset, or a file's path relative to the task file.
    preset: str = "cpu"
    # A scene of the twin, by its name or as `module:Class`; or else a Gymnasium environment.
    scene: str | None = None
    environment: OwnPlugin | None = None
    subtasks: tuple[Subtask, ...] = Field(min_length=1, max_length=32)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        require_unique([subtask.name for subtask in self.subtasks], "sub-task")
        if self.scene and self.environment:
            raise ValueError("give a scene or an environment, not both")
        for name, words in (pair for s in self.subtasks for pair in s.prompts.items()):
            if words != self.prompts[name]:
                raise ValueError(f"the object {name} has two prompts; keep one")
        return self

    @property
    def names_own_code(self) -> bool:
        parts = [part for s in self.subtasks for part in (s.policy, s.steering.rule, *s.monitors)]
        names = [self.scene or "", *(part.use for part in parts)]
        return self.environment is not None or any(":" in name for name in names)

    @property
    def objects(self) -> list[str]:
        """In order of first use."""
        return list(dict.fromkeys(name for subtask in self.subtasks for name in subtask.objects))

    @property
    def labelled_objects(self) -> list[str]:
        inpaints = any(subtask.vision == "inpaint" for subtask in self.subtasks)
        return [*self.objects, DEMONSTRATOR] if inpaints else self.objects

    @property
    def masked_objects(self) -> list[str]:
        """Those whose masks some policy needs."""
        return list(dict.fromkeys(name for s in self.subtasks for name in s.masked_objects))

    @property
    def prompts(self) -> dict[str, str]:
        """The words for each object."""
        given = {name: words for s in self.subtasks for name, words in s.prompts.items()}
        given[DEMONSTRATOR] = "a person's hand and arm"
        return {name: given.get(name) or name.replace("_", " ") for name in self.labelled_objects}

    def subtask(self, name: str) -> Subtask:
        for subtask in self.subtasks:
            if subtask.name == name:
                return subtask
        known = ", ".join(subtask.name for subtask in self.subtasks)
        raise SkillWeaveError(f"Task {self.name} has no sub-task {name!r}. Choose from: {known}.")


def load_task_file(path: Path) -> Task:
    """The classes that it names may then be imported from its folder."""
    task = load_yaml(path, Task)
    if task.names_own_code:
        search_beside(path)
    return task
