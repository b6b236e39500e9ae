"""One rollout of an agent in an environment, as fast as it will go."""

import pickle
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from skillweave.evaluation.results import Rollout
from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.targets import JointTargets
from skillweave_core.task_data import TaskData
from skillweave_policy.agent import Agent
from skillweave_policy.outcomes import Code, Outcome
from skillweave_sim.environments import Environment, Info, Observation

CUT_SHORT = Outcome(Code.CANCELLED, "The environment ended the episode.")


def roll_out(
    env: Environment,
    agent: Agent,
    subtasks: Sequence[str],
    seed: int,
    watch: Callable[[Observation, Floats], None] = lambda *_: None,
) -> Rollout:
    """Run these sub-tasks in a row, from the first one's start state for this seed.

    `watch` is shown each observation, and the target that was to follow it.
    """
    observation, info = env.reset(seed=seed, options={"subtask": subtasks[0]})
    agent.reset(seed, subtasks)
    achieved = dict.fromkeys(_verdicts(info, subtasks), False)
    is_over = False
    while agent.outcome is None and not is_over:
        decided, action = len(agent.decisions), agent.act(observation)
        watch(observation, action)
        for name in (d.subtask for d in agent.decisions[decided:] if d.ended):
            achieved |= {name: _verdicts(info, subtasks)[name]} if name in achieved else {}
        if agent.outcome is None:
            observation, _, terminated, truncated, info = env.step(action)
            is_over = terminated or truncated
    if is_over and agent.skill.name in achieved:
        achieved[agent.skill.name] = _verdicts(info, subtasks)[agent.skill.name]
    outcome, goal = agent.outcome or CUT_SHORT, bool(info["goal"])
    return Rollout(seed, agent.steering, achieved, outcome, agent.decisions, goal=goal)


def reported_rollout(
    data: TaskData, env: Environment, agent: Agent, subtasks: Sequence[str], seed: int, page: Path
) -> Rollout:
    """The same rollout, with its report."""
    from skillweave.report.page import write_report
    from skillweave.report.plots import Course
    from skillweave.report.video import shrunk

    period = data.robot.period
    targets: list[Floats] = []

    def keep(observation: Observation, target: Floats) -> None:
        pickle.dump(shrunk(agent.see(observation, len(targets) * period)), spool)
        targets.append(target)

    page.parent.mkdir(parents=True, exist_ok=True)
    # The video's layout depends on the whole rollout, whose frames might not fit in memory.
    with tempfile.TemporaryFile(dir=page.parent) as spool:
        rollout = roll_out(env, agent, subtasks, seed, keep)
        spool.seek(0)
        frames = (pickle.load(spool) for _ in targets)
        planned = JointTargets(period * (1 + np.arange(len(targets))), np.array(targets))
        course = Course(planned, agent.speed)
        return write_report(page, data.task, data.robot, agent.skills, rollout, frames, course)


def _verdicts(info: Info, subtasks: Sequence[str]) -> dict[str, bool]:
    """On those that the environment can judge. The goal is the last one's, unless it says so."""
    if "goal" not in info:
        raise SkillWeaveError(
            "The environment's info lacks `goal`. Have it say whether that holds."
        )
    verdicts = {subtasks[-1]: info["goal"]} | info.get("achieved", {})
    return {name: bool(verdicts[name]) for name in subtasks if name in verdicts}
