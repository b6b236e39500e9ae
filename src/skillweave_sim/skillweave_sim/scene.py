"""What a task adds to the twin."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Kinematics
from skillweave_core.robot import Robot


@dataclass(frozen=True)
class Start:
    """The robot's angles at a reset, and its commands, which differ where it holds something."""

    joints: Floats
    commands: Floats


class Scene(ABC):
    """Objects, resets, success checks and any demonstrators. It sees the true state.

    A subclass needs `subtasks`, `objects`, `build`, `reset` and `succeeded`.
    """

    subtasks: ClassVar[tuple[str, ...]] = ()
    # Bodies that a task file may name as a sub-task's object.
    objects: ClassVar[tuple[str, ...]] = ()
    # The links that a kinesthetic demonstrator holds: the index finger's last, and the thumb's.
    guided_links: ClassVar[tuple[str, str]] = ("if_ds", "th_ds")
    # Whether the twin has the lab's room, cameras and imperfect robot, and not the tidy ones.
    is_lab: ClassVar[bool] = False
    # The body, free or mocap, that a shaken rollout pushes aside while the hand approaches it.
    pushed: ClassVar[str] = ""

    def __init__(self, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        bodies = {model.body(index).name for index in range(model.nbody)}
        if unknown := {*self.objects, *self.guided_links} - bodies:
            raise SkillWeaveError(
                f"{type(self).__name__} lists {sorted(unknown)} in `objects` or `guided_links`, "
                "but the twin has no such body. Add it in `build`, or correct the name."
            )
        self.robot = robot
        self.model = model
        self.data = data
        self.kinematics = Kinematics(robot)
        self._joint_addresses = np.array([model.joint(n).qposadr[0] for n in robot.joint_names])

    @property
    def joints(self) -> Floats:
        """The robot's true angles."""
        return np.array(self.data.qpos[self._joint_addresses])

    @staticmethod
    @abstractmethod
    def build(spec: mujoco.MjSpec) -> None:
        """Add the objects."""

    @abstractmethod
    def reset(self, subtask: str, rng: np.random.Generator) -> Start:
        """Place the objects, and say where the robot starts."""

    def update(self) -> None:  # noqa: B027
        """Apply, at the servo rate, any rule of the mechanism that MuJoCo cannot express."""

    @abstractmethod
    def succeeded(self, subtask: str) -> bool:
        """Whether the sub-task's goal holds now."""

    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Yield, tick by tick from the commands `start`, the joint vector that a person intends."""
        raise SkillWeaveError(
            f"{type(self).__name__} has no scripted demonstrator for {subtask}. Give it a "
            "`demonstrate` method, or demonstrate yourself: add --mode teleop or kinesthetic."
        )

    def touching(self, body: str, other: str) -> bool:
        """Whether `body` is in contact with `other` or with anything that hangs from it."""
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        this, root = self.model.body(body).id, self.model.body(other).id
        for partner in pairs[:, ::-1][pairs == this]:
            while partner > root:
                partner = self.model.body_parentid[partner]
            if partner == root:
                return True
        return False
