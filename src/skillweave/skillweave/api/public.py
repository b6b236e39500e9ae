"""All that `import skillweave` offers."""

from skillweave.api.running import load_agent, make_env
from skillweave.api.teaching import load_task, read_episode, train
from skillweave.evaluation.success import evaluate
from skillweave.packing import pack
from skillweave.project import Project
from skillweave_collect.labelling.imported import add_masks
from skillweave_collect.steps import write_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame
from skillweave_policy.agent import Agent
from skillweave_policy.handoffs import Choice, HandOff
from skillweave_policy.monitors import Moment, Monitor
from skillweave_policy.outcomes import Code, Outcome
from skillweave_policy.policies import Plan, PlanRequest, Policy
from skillweave_policy.skills import Skill
from skillweave_sim.environments import Environment, LazyImages

__all__ = [
    "Agent",
    "Choice",
    "Code",
    "Environment",
    "Frame",
    "HandOff",
    "LazyImages",
    "Moment",
    "Monitor",
    "Outcome",
    "Plan",
    "PlanRequest",
    "Policy",
    "Project",
    "Skill",
    "SkillWeaveError",
    "add_masks",
    "evaluate",
    "load_agent",
    "load_task",
    "make_env",
    "pack",
    "read_episode",
    "train",
    "write_episode",
]
