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
from skillweave_policy.steering import StartStates, predicted_endpoints


@dataclass(frozen=True)
class Stage:
    """`successor` holds the next sub-task's start states, and where its starts saw `objects`."""

    subtask: Subtask
    card: PolicyCard
    successor: StartStates | None
    objects: Sequence[str] = ()

    @property
    def threshold(self) -> float:
        return self.successor.threshold if self.successor else np.nan

    def scores(self, frame: Frame, chunks: Floats, robot: Robot) -> tuple[float, Floats]:
        """The successor's score of the frame, and of each chunk's endpoint. Without one, NaN."""
        if self.successor is None:
            return np.nan, np.full(1, np.nan)
        targets = chunks[:, self.card.timing.replan_ticks - 1]
        endpoints = predicted_endpoints(robot, targets, frame.joints, frame.commands)
        views = [whereabouts(frame.masks[name], list(robot.cameras)) for name in self.objects]
        scores = self.successor.score(np.vstack([frame.joints, endpoints]), np.ravel(views))
        return float(scores[0]), scores[1:]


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
        stages.append(Stage(subtask, card, starts, objects))
    return [*stages, Stage(subtasks[-1], cards[-1], None)]
