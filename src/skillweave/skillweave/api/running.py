"""A task's environment, and the agent that acts in it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_policy.agent import Agent
from skillweave_policy.devices import choose_device
from skillweave_policy.skills import load_skills

if TYPE_CHECKING:
    import gymnasium

STEERING = ("on", "paper", "off")


def make_env(
    task: Project, *, speed: float = 1.0, changed_room: bool = False, shaken: bool = False
) -> "gymnasium.Env[Any, Any]":
    """The task's scene in the twin, or the environment that its file names.

    A step is one tick, and its action one joint target. In the twin, `speed` is the share of the
    speed limits that is allowed, and `changed_room` adds clutter, another table and another light.
    `shaken` disturbs a lab task's cameras, light, fingers, backdrop and object, anew for each seed.
    """
    if task.task.environment is None:
        require_extras("The twin", "twin")
        from skillweave_sim.environments.twin import TwinEnv

        return TwinEnv(task.task, task.robot, speed, changed_room, shaken)
    if changed_room:
        raise SkillWeaveError("Only the twin has a changed room. Leave that option out.")
    if shaken:
        raise SkillWeaveError("Only a lab task in the twin can be shaken. Leave that option out.")
    env: gymnasium.Env[Any, Any] = task.task.environment.make({}, task.task, task.robot)
    return env


def load_agent(
    task: Project,
    policies: str | Path | None = None,
    *,
    steering: str = "on",
    speed: float = 1.0,
    threads: int = 1,
    device: str | None = None,
) -> Agent:
    """The task's skills, ready to act. `policies` is "bundled", a training run or a folder.

    `steering` is on, paper or off. Give it the `speed` of its environment, and the skills slow
    down with the robot. `device` is auto, cpu or cuda, and holds for the whole process.
    """
    if steering not in STEERING:
        raise SkillWeaveError(f"There is no steering {steering!r}. Choose from {STEERING}.")
    if device is not None:
        choose_device(device)
    subtasks = [s.steered_as_published() if steering == "paper" else s for s in task.task.subtasks]
    skills = load_skills(task.robot, subtasks, task.find_policies(policies), threads)
    return Agent(skills, steering != "off", speed)
