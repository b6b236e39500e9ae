"""The clicks and boxes that tell SAM 2.1 what each object looks like."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import Field, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_core.settings import MAX_FILE_BYTES, ONE_OR_MORE, Name, Settings, load_yaml

MAX_EXAMPLES = 4  # for one object in one camera; each slows every image down
Share = Annotated[float, Field(ge=0, le=1)]


class Prompt(Settings):
    """`at` is x, y or left, top, right, bottom, as shares of the image from its top left."""

    episode: str
    camera: Name
    object: Name
    seconds: float = Field(default=0, ge=0)
    at: tuple[Share, ...]

    @model_validator(mode="after")
    def _is_click_or_box(self) -> Self:
        is_box = len(self.at) == 4 and self.at[0] < self.at[2] and self.at[1] < self.at[3]
        if not (is_box or len(self.at) == 2):
            raise ValueError("`at` must be [x, y] or [left, top, right, bottom]")
        return self


class Prompts(Settings):
    prompts: tuple[Prompt, ...] = ()
    # By camera, the objects that it never sees.
    unseen: dict[Name, Annotated[tuple[Name, ...], ONE_OR_MORE]] = Field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        return load_yaml(path, cls) if path.exists() else cls()

    def save(self, path: Path) -> None:
        content = self.model_dump(mode="json", exclude=None if self.unseen else {"unseen"})
        text = yaml.safe_dump(content, default_flow_style=None, sort_keys=False, encoding="utf-8")
        if len(text) > MAX_FILE_BYTES:
            raise SkillWeaveError(
                f"{path} would be over {MAX_FILE_BYTES} bytes, so it is left as it was. Remove "
                "some prompts first: an episode without any borrows another's."
            )
        with staged(path) as draft:
            draft.write_bytes(text)

    def replacing(self, prompts: Iterable[Prompt]) -> Self:
        return self.model_copy(update={"prompts": tuple(prompts)})

    def with_prompt(self, prompt: Prompt) -> Self:
        """It replaces any for the same object in the same image, and shows that it can be seen."""
        # In place, since the first prompted episode is the example for the others.
        by_image = {(p.episode, p.camera, p.object, p.seconds): p for p in (*self.prompts, prompt)}
        return self.replacing(by_image.values()).with_unseen(prompt.camera, prompt.object, False)

    def with_unseen(self, camera: str, object_name: str, is_unseen: bool) -> Self:
        others = tuple(name for name in self.unseen.get(camera, ()) if name != object_name)
        unseen = self.unseen | {camera: (*others, object_name) if is_unseen else others}
        return self.model_copy(update={"unseen": {c: own for c, own in unseen.items() if own}})

    def of(self, episode: str) -> list[Prompt]:
        return [prompt for prompt in self.prompts if prompt.episode == episode]

    def examples(self, episode: str, camera: str, object_name: str) -> list[Prompt]:
        """The episode's own, or else those of the first prompted episode of its sub-task or task.

        So a prompt that mends one episode leaves the others as they were.
        """
        fitting = [p for p in self.prompts if (p.camera, p.object) == (camera, object_name)]
        lenders = [prompt.episode for prompt in fitting]
        subtask = episode.partition("/")[0]
        lenders.sort(key=lambda name: (name != episode, name.partition("/")[0] != subtask))
        return [prompt for prompt in fitting if prompt.episode == lenders[0]][-MAX_EXAMPLES:]
