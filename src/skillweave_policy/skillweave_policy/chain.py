"""Skills in a row, each with its monitors and its hand-off to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillweave_core.errors import SkillWeaveError
from skillweave_policy.handoffs import HandOff, open_hand_off
from skillweave_policy.monitors.panel import Panel
from skillweave_policy.skills import Skill


@dataclass(frozen=True)
class Link:
    skill: Skill
    monitors: Panel
    hand_off: HandOff


class Repertoire:
    """Makes chains of a task's skills. Each part is made once, since a user's may be slow to."""

    def __init__(self, skills: Sequence[Skill]) -> None:
        self.skills = {skill.name: skill for skill in skills}
        self._monitors = {skill.name: Panel.of(skill) for skill in skills}
        self._hand_offs: dict[tuple[str, str, bool], HandOff] = {}
        self.chain(list(self.skills), steering=True)

    def chain(self, names: Sequence[str], steering: bool, then: str = "") -> list[Link]:
        """The last one is steered towards the skill `then`, which does not run."""
        if unknown := [name for name in (*names, *[then] * bool(then)) if name not in self.skills]:
            known = list(self.skills)
            raise SkillWeaveError(f"There is no sub-task {unknown[0]!r}. Choose from {known}.")
        links = []
        for name, successor in zip(names, [*names[1:], then], strict=True):
            skill, key = self.skills[name], (name, successor, steering)
            if key not in self._hand_offs:
                self._hand_offs[key] = open_hand_off(skill, self.skills.get(successor), steering)
            links.append(Link(skill, self._monitors[name], self._hand_offs[key]))
        return links
