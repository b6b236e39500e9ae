"""Moving the twin in one process."""

import numpy as np

from skillweave_core.targets import JointTargets
from skillweave_sim.demonstration import demonstrate


def play(twin, commands):
    for command in commands:
        twin.submit(JointTargets.single(twin.time + twin.robot.period, command))
        twin.tick()


def show(twin, subtask, seed):
    """The commands of one whole demonstration."""
    rng = np.random.default_rng(seed)
    return np.array([twin.commands for _ in demonstrate(twin, subtask, rng)])
