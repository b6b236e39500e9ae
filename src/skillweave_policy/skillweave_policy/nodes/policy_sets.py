"""In trials, each node holds several sets of skills, and is told which to use."""

from pathlib import Path

from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.node import TaskNode


def policy_folders(node: TaskNode) -> list[Path]:
    """With the parameter `policy_sets`, the folder `policies` holds so many numbered ones."""
    policies, count = Path(node.setting("policies", str)), node.declare_parameter("policy_sets", 0)
    return [policies / str(index) for index in range(count.value)] or [policies]


def chosen[T](sets: list[T], index: int) -> T:
    if index >= len(sets):
        raise SkillWeaveError(f"There is no policy_set {index}. Give one below {len(sets)}.")
    return sets[index]
