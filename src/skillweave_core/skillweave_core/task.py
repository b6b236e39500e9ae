"""The task file: ordered sub-tasks, and how each is demonstrated, seen and steered."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import ANY_CASE, Name, Settings, require_unique

MAX_CANDIDATES = 256


Modality = Annotated[Literal["teleop", "kinesthetic"], ANY_CASE]
Vision = Annotated[Literal["mask", "mask_paper", "raw", "inpaint"], ANY_CASE]
MASKED_VISION = ("mask", "mask_paper")
DEMONSTRATOR = "demonstrator"  # labelled like an object, where a sub-task inpaints them away


class Steering(Settings):
    """How a sub-task's ending is steered towards the start states of the next."""

    enabled: bool = True
    # `paper` hands over on the score alone, whether or not the policy has finished.
    rule: Annotated[Literal["finish", "paper"], ANY_CASE] = "finish"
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
    retries: int = Field(default=0, ge=0, le=10)
    rewind_s: float = Field(default=3, ge=0, le=30)


class Subtask(Settings):
    name: Name
    modality: Modality
    object: Name
    # What SAM 3 looks for. Without it, the object's name.
    prompt: str | None = Field(default=None, min_length=1, max_length=120)
    vision: Vision = "mask"
    time_limit_s: float = Field(default=30, gt=0, le=600)
    steering: Steering = Steering()
    recovery: Recovery = Recovery()

    @property
    def uses_masks(self) -> bool:
        return self.vision in MASKED_VISION


class Task(Settings):
    name: Name
    robot: str
    scene: Annotated[Name | None, ANY_CASE] = None
    subtasks: tuple[Subtask, ...] = Field(min_length=1, max_length=32)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        require_unique([subtask.name for subtask in self.subtasks], "sub-task")
        for subtask in self.subtasks:
            if subtask.object == DEMONSTRATOR:
                raise ValueError(f"{DEMONSTRATOR} means the person; give the object another name")
            if subtask.prompt not in (None, self.prompts[subtask.object]):
                raise ValueError(f"the object {subtask.object} has two prompts; keep one")
        return self

    @property
    def objects(self) -> list[str]:
        """In order of first use."""
        return list(dict.fromkeys(subtask.object for subtask in self.subtasks))

    @property
    def labelled_objects(self) -> list[str]:
        inpaints = any(subtask.vision == "inpaint" for subtask in self.subtasks)
        return [*self.objects, DEMONSTRATOR] if inpaints else self.objects

    @property
    def masked_objects(self) -> list[str]:
        """Those whose masks some policy needs."""
        return list(dict.fromkeys(s.object for s in self.subtasks if s.uses_masks))

    @property
    def prompts(self) -> dict[str, str]:
        """The words for each object."""
        given = {subtask.object: subtask.prompt for subtask in self.subtasks if subtask.prompt}
        given[DEMONSTRATOR] = "a person's hand and arm"
        return {name: given.get(name) or name.replace("_", " ") for name in self.labelled_objects}

    def subtask(self, name: str) -> Subtask:
        for subtask in self.subtasks:
            if subtask.name == name:
                return subtask
        known = ", ".join(subtask.name for subtask in self.subtasks)
        raise SkillWeaveError(f"Task {self.name} has no sub-task {name!r}. Choose from: {known}.")
