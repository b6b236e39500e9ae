"""One rollout of an agent in an environment, as fast as it will go."""

from collections.abc import Sequence

from skillweave.evaluation.results import Rollout
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.agent import Agent
from skillweave_policy.outcomes import Code, Outcome
from skillweave_sim.environments import Environment, Info

CUT_SHORT = Outcome(Code.CANCELLED, "The environment ended the episode.")


def roll_out(env: Environment, agent: Agent, subtasks: Sequence[str], seed: int) -> Rollout:
    """Run these sub-tasks in a row, from the first one's start state for this seed."""
    observation, info = env.reset(seed=seed, options={"subtask": subtasks[0]})
    agent.reset(seed, subtasks)
    achieved = dict.fromkeys(_verdicts(info, subtasks), False)
    is_over = False
    while agent.outcome is None and not is_over:
        decided, action = len(agent.decisions), agent.act(observation)
        for name in (d.subtask for d in agent.decisions[decided:] if d.ended):
            achieved |= {name: _verdicts(info, subtasks)[name]} if name in achieved else {}
        if agent.outcome is None:
            observation, _, terminated, truncated, info = env.step(action)
            is_over = terminated or truncated
    if is_over and agent.skill.name in achieved:
        achieved[agent.skill.name] = _verdicts(info, subtasks)[agent.skill.name]
    outcome, goal = agent.outcome or CUT_SHORT, bool(info["goal"])
    return Rollout(seed, agent.steering, achieved, outcome, agent.decisions, goal=goal)


def _verdicts(info: Info, subtasks: Sequence[str]) -> dict[str, bool]:
    """On those that the environment can judge. The goal is the last one's, unless it says so."""
    if "goal" not in info:
        raise SkillWeaveError(
            "The environment's info lacks `goal`. Have it say whether that holds."
        )
    verdicts = {subtasks[-1]: info["goal"]} | info.get("achieved", {})
    return {name: bool(verdicts[name]) for name in subtasks if name in verdicts}
