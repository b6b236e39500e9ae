"""Playing a scripted demonstrator through the robot's own command path."""

import itertools
from collections.abc import Iterator

import numpy as np

from skillweave_core.targets import JointTargets
from skillweave_core.task import Subtask
from skillweave_hw.compliance import CompliantHand
from skillweave_sim.teacher import Teacher
from skillweave_sim.twin import Twin


def demonstrate(twin: Twin, subtask: Subtask, rng: np.random.Generator) -> Iterator[None]:
    """Reset the twin and pause at each tick of one attempt, the first state included.

    A teleoperator's intent becomes the targets. A kinesthetic demonstrator leads the arm, but
    pushes the fingers: their targets are whatever the compliant controller makes of that.
    """
    robot, hand = twin.robot, twin.robot.hand_slice
    twin.reset(subtask.name, rng)
    intents = twin.scene.demonstrate(subtask.name, twin.commands, rng)
    compliance = CompliantHand(robot.hand, twin.commands[hand], twin.joints[hand])
    if subtask.modality == "kinesthetic":
        twin.teacher = Teacher(twin.scene.guided_links, seed=int(rng.integers(2**31)))
    yield
    for target in itertools.islice(intents, round(subtask.time_limit_s * robot.rate_hz)):
        if twin.teacher is not None:
            twin.push_fingers(target[hand])
            target[hand] = compliance.update(twin.joints[hand], robot.period)
        twin.submit(JointTargets.single(twin.time + robot.period, target))
        twin.tick()
        yield
