"""How a rollout ended, in a few words."""

from skillweave.evaluation.results import Rollout, verdict
from skillweave_policy.outcomes import Code

STOPPED = "stopped"


def was_stopped(rollout: Rollout) -> bool:
    """It was cut short from outside, which says nothing about the policies."""
    return rollout.outcome.code in (Code.CANCELLED, Code.ROBOT_NOT_ENABLED)


def rollout_verdict(rollout: Rollout) -> str:
    if was_stopped(rollout):
        return STOPPED
    if rollout.taken_over and all(rollout.achieved.values()):
        return "ended with a takeover"
    return verdict(rollout.succeeded, rollout.judged)


def subtask_verdict(rollout: Rollout, name: str) -> str:
    if was_stopped(rollout) and name not in rollout.ended:
        return STOPPED
    return verdict(rollout.achieved[name], rollout.judged)
