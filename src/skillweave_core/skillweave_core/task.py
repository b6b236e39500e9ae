"""The task file: ordered sub-tasks, and how each is demonstrated, seen and steered."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AliasChoices,
    Field,
    PositiveFloat,
    StrictFloat,
    field_validator,
    model_validator,
)

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.plugins import Plugin, search_beside, shipped_or_own
from skillweave_core.robot import Robot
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

    # Whether this sub-task's ending is steered.
    enabled: bool = True
    # `finish`; `paper`, which hands over on the score alone; or a class of your own.
    rule: Annotated[Plugin, shipped_or_own(("finish", "paper"))] = Plugin(use="finish")
    # Whether the score also counts where the cameras see the objects.
    objects: bool = True
    # The estimated time left at which the terminal phase begins.
    terminal_s: float = Field(default=0.9, ge=0.3, le=1.2)
    # How many chunks are drawn to choose from: the paper's L.
    candidates: int = Field(default=16, ge=1, le=MAX_CANDIDATES)
    # How many of the nearest start states make the score: the paper's K.
    neighbours: int = Field(default=5, ge=1, le=100)
    # A fixed score that is good enough, in place of the quantile's.
    threshold: PositiveFloat | None = None
    # Of the start states' own scores. It sets the threshold.
    quantile: float = Field(default=0.9, gt=0, le=1)
    # How long steering may delay the end.
    horizon_s: float = Field(default=2.5, gt=0, le=60)


class Recovery(Settings):
    """When a sub-task counts as gone wrong, and how often it is then tried again."""

    # Whether the monitors look for trouble.
    enabled: bool = True
    # How long the robot may stand still.
    stall_s: float = Field(default=3, ge=0.5, le=600)
    # How long an object may be out of sight.
    lost_s: float = Field(default=3, ge=0.5, le=600)
    # A start or a hand-off is bad beyond this many times the steering threshold.
    far: float = Field(default=4, ge=1)
    # By how much an arm joint may trail its target.
    max_lag: PositiveFloat = 0.15
    # How often trouble leads to another try.
    retries: int = Field(default=0, ge=0, le=10)
    # How much of its motion the robot first retraces for one.
    rewind_s: float = Field(default=3, ge=0, le=30)


class Subtask(Settings):
    # Also the name of its folders.
    name: Name
    # How it is demonstrated. One with `skill` or `move_to` needs none.
    modality: Modality
    # What the masks cover: one object, or a list. `vision: raw` needs none.
    objects: Annotated[tuple[Name, ...], ONE_OR_MORE] = Field(
        default=(), max_length=MAX_OBJECTS, validation_alias=AliasChoices("object", "objects")
    )
    # What SAM 3 looks for, by object if there are several. Without it, the object's name.
    prompt: Words | dict[Name, Words] | None = None
    # What its policy is shown.
    vision: Vision = "mask"
    # `diffusion`, `openpi`, or a class of your own.
    policy: Annotated[Plugin, shipped_or_own(("diffusion", "openpi"))] = Plugin(use="diffusion")
    # Your own, which are asked before ours.
    monitors: Annotated[tuple[OwnPlugin, ...], ONE_OR_MORE] = Field((), max_length=MAX_MONITORS)
    # It lasts longer on a robot that is slowed.
    time_limit_s: float = Field(default=30, gt=0, le=600)
    steering: Steering = Steering()
    recovery: Recovery = Recovery()
    # In place of teaching it: an earlier sub-task's name, or the path of a skill's folder.
    skill: Annotated[str, Field(min_length=1)] | None = None
    # In place of teaching it, a pose: `home` for the arm, or positions by joint.
    move_to: Annotated[Literal["home"], ANY_CASE] | dict[str, StrictFloat] | None = None

    @model_validator(mode="before")
    @classmethod
    def _nobody_demonstrates_the_untaught(cls, content: Any) -> Any:
        if isinstance(content, dict) and content.get("move_to") is not None:
            return {"modality": "teleop", "vision": "raw"} | content
        if isinstance(content, dict) and content.get("skill") is not None:
            return {"modality": "teleop"} | content
        return content

    @model_validator(mode="after")
    def _a_move_is_nothing_else(self) -> Self:
        if self.move_to is not None and (
            self.skill or self.uses_masks or self.policy.use != "diffusion"
        ):
            raise ValueError("a sub-task with move_to takes no skill, policy or vision")
        return self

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
        """Whether it is any but our diffusion policy."""
        return self.policy.use != "diffusion" or self.move_to is not None

    @property
    def is_taught(self) -> bool:
        """Whether it has demonstrations and training of its own, if any."""
        return self.skill is None and self.move_to is None

    def pose(self, robot: Robot) -> Floats:
        """That of `move_to`, with NaN for each joint that it leaves alone."""
        if not isinstance(self.move_to, dict):
            return np.where(robot.per_joint(arm=1, hand=0), robot.home, np.nan)
        ranges = dict(zip(robot.joint_names, robot.ranges.T, strict=True))
        for name, position in self.move_to.items():
            if name not in ranges:
                raise SkillWeaveError(f"{self.name} moves {name}. Choose from {[*ranges]}.")
            if not ranges[name][0] <= position <= ranges[name][1]:
                raise SkillWeaveError(
                    f"{self.name} moves {name} to {position:g}. Give radians or metres from "
                    f"{ranges[name][0]:g} to {ranges[name][1]:g}."
                )
        return np.array([self.move_to.get(name, np.nan) for name in ranges])

    def steered_as_published(self) -> Self:
        """The paper scores the robot alone, and hands over on that score."""
        changes = {"rule": Plugin(use="paper"), "objects": False}
        return self.model_copy(update={"steering": self.steering.model_copy(update=changes)})

    @property
    def needs_training(self) -> bool:
        """Whether it cannot run without."""
        return self.is_taught and (self.uses_masks or not self.has_own_policy)


class Task(Settings):
    # Also the name of its data folder.
    name: Name
    # A shipped robot, or a robot file's path relative to the task file.
    robot: str
    # How it is trained: a shipped preset, or a file's path relative to the task file.
    preset: str = "cpu"
    # Its scene in the twin: a shipped task's name, or `module:Class`.
    scene: str | None = None
    # In place of a scene, the class of a Gymnasium environment.
    environment: OwnPlugin | None = None
    # In the order in which they run.
    subtasks: tuple[Subtask, ...] = Field(min_length=1, max_length=32)

    @field_validator("subtasks", mode="before")
    @classmethod
    def _repeats_take_the_keys_of_the_first(cls, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        whole: list[Any] = []
        for entry in entries:
            skill = entry.get("skill") if isinstance(entry, dict) else None
            if isinstance(skill, str) and "/" not in skill:
                first = next(
                    (e for e in whole if isinstance(e, dict) and e.get("name") == skill), None
                )
                if first is None or first.get("move_to") is not None:
                    raise ValueError(
                        f"no earlier skill is called {skill}; for a folder, write ./{skill}"
                    )
                entry = first | entry | {"skill": first.get("skill") or skill}
            whole.append(entry)
        return whole

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        require_unique([subtask.name for subtask in self.subtasks], "sub-task")
        if self.scene and self.environment:
            raise ValueError("give a scene or an environment, not both")
        for name, words in (pair for s in self.subtasks for pair in s.prompts.items()):
            if words != self.prompts.get(name, words):
                raise ValueError(f"the object {name} has two prompts; keep one")
        return self

    @property
    def own_modules(self) -> list[str]:
        """The top-level names of those that it imports."""
        parts = [part for s in self.subtasks for part in (s.policy, s.steering.rule, *s.monitors)]
        names = [self.scene or "", *(part.use for part in (*parts, self.environment) if part)]
        return sorted({name.split(":")[0].split(".")[0] for name in names if ":" in name})

    @property
    def objects(self) -> list[str]:
        """In order of first use. Those that are labelled come first, and so keep their colours."""
        subtasks = sorted(self.subtasks, key=lambda subtask: not subtask.is_taught)
        return list(dict.fromkeys(name for subtask in subtasks for name in subtask.objects))

    @property
    def labelled_objects(self) -> list[str]:
        """A borrowed skill brings its own mask predictor, and so needs no labels."""
        taught = [subtask for subtask in self.subtasks if subtask.is_taught]
        objects = list(dict.fromkeys(name for subtask in taught for name in subtask.objects))
        return objects + [DEMONSTRATOR] * any(subtask.vision == "inpaint" for subtask in taught)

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
    """The classes that it names may then be imported from its folder. Its paths become absolute."""
    task = load_yaml(path, Task)
    if task.own_modules:
        search_beside(path)
    subtasks = [
        s.model_copy(update={"skill": str((path.parent / Path(s.skill).expanduser()).resolve())})
        if s.skill and "/" in s.skill
        else s
        for s in task.subtasks
    ]
    return task.model_copy(update={"subtasks": tuple(subtasks)})
