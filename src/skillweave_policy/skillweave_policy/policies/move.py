"""A move to a pose, between two skills."""

import numpy as np

from skillweave_policy.attempt import FINISHED_S
from skillweave_policy.policies import Plan, PlanRequest
from skillweave_policy.skills import Skill

SPEED_SHARE = 0.2  # of each joint's limit


class Move:
    """Straight in joint space. A joint that the pose leaves out keeps its command, and its grip."""

    def __init__(self, skill: Skill) -> None:
        self._pose = skill.subtask.pose(skill.robot)
        self._speeds = SPEED_SHARE * skill.robot.max_speeds
        self._times = skill.robot.period * np.arange(1, skill.timing.chunk_ticks + 1)

    def plan(self, request: PlanRequest) -> Plan:
        start = request.committed[-1]
        way = np.nan_to_num(self._pose - start)
        seconds = max(float((np.abs(way) / self._speeds).max()), 1e-6)
        chunk = start + np.outer((self._times / seconds).clip(max=1), way)
        # A skill counts as finished a little before its end, and a move must arrive.
        has_arrived = np.allclose(np.nan_to_num(self._pose - request.committed), 0, atol=1e-4)
        return Plan(chunk[None], 0.0 if has_arrived else seconds + FINISHED_S)
