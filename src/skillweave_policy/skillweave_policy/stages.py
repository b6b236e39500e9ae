"""A task's sub-tasks, each with what the sequencer must know of its policy and of the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.task import Subtask
from skillweave_policy.cards import PolicyCard
from skillweave_policy.inputs import whereabouts
from skillweave_policy.preset import Timing
from skillweave_policy.steering import StartStates


@dataclass(frozen=True)
class Stage:
    """`successor` holds the next sub-task's start states, and where its starts saw `objects`."""

    subtask: Subtask
    timing: Timing
    successor: StartStates | None
    objects: Sequence[str] = ()

    def view(self, frame: Frame, robot: Robot) -> Floats:
        """Where the frame shows those objects."""
        views = [whereabouts(frame.masks[name], list(robot.cameras)) for name in self.objects]
        return np.ravel(views)


def load_stages(robot: Robot, subtasks: Sequence[Subtask], policies: Path) -> list[Stage]:
    cards = [PolicyCard.load_for(subtask, policies, robot) for subtask in subtasks]
    stages = []
    for subtask, card, following in zip(subtasks, cards, cards[1:], strict=False):
        # Only an object that a policy is given has masks in the frames.
        handled = dict.fromkeys(each.object for each in (card, following) if each.uses_masks)
        objects = [name for name in handled if name in following.start_views]
        objects = objects if subtask.steering.objects else []
        views = [np.array(following.start_views[name], float) for name in objects]
        starts = StartStates(robot, np.array(following.start_states), subtask.steering, views)
        stages.append(Stage(subtask, card.timing, starts, objects))
    return [*stages, Stage(subtasks[-1], cards[-1].timing, None)]
