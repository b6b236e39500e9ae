"""One process of a graph, as data."""

from dataclasses import dataclass, field
from enum import Enum, auto

from skillweave.project import Project


class Role(Enum):
    NODE = auto()
    EMULATOR = auto()  # stands in for a device, and so is stopped after the nodes


@dataclass(frozen=True)
class NodeSpec:
    """It runs `python -m module arguments`. When any process ends, so does the graph."""

    name: str
    module: str
    parameters: dict[str, str | int | bool] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    role: Role = Role.NODE


def task_node(project: Project, name: str, module: str, **parameters: str | int | bool) -> NodeSpec:
    files = {"task_file": str(project.task_file), "robot_file": str(project.robot_file)}
    return NodeSpec(name, module, {**files, **parameters})
