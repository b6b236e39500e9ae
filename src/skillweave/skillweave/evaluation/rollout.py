"""A task in the twin, in one process and as fast as it will go, with the graph's own logic."""

from collections.abc import Sequence
from pathlib import Path

from skillweave.evaluation.results import Rollout
from skillweave.project import Project
from skillweave_core.arrays import Pixels
from skillweave_core.files import MASK_PREDICTOR
from skillweave_core.frames import Frame
from skillweave_core.task import Subtask
from skillweave_policy.mask_predictor import MaskPredictor
from skillweave_policy.planning import Plan, PlanRequest
from skillweave_policy.policy import Policy
from skillweave_policy.sequencer import Sequencer
from skillweave_policy.stages import load_stages
from skillweave_sim.cameras import Cameras
from skillweave_sim.twin import Twin


class Models:
    """A task's policies and its mask predictor, loaded."""

    def __init__(self, project: Project, folder: Path, threads: int = 1) -> None:
        task, robot = project.task, project.robot
        self.folder = folder
        load_stages(robot, task.subtasks, folder)  # the cards must fit the task file
        self.policies = {s.name: Policy(folder / s.name, robot, threads) for s in task.subtasks}
        self._predictor = None
        if task.masked_objects:
            self._predictor = MaskPredictor(
                folder / MASK_PREDICTOR, robot, task.masked_objects, threads
            )

    def masks(self, images: dict[str, Pixels]) -> dict[str, dict[str, Pixels]]:
        """Predicted masks, by object and then camera."""
        return self._predictor.masks(images) if self._predictor else {}

    def observe(self, twin: Twin, cameras: Cameras) -> Frame:
        """What the graph would assemble now."""
        images = cameras.images()
        return Frame(twin.time, images, twin.joints, twin.commands, self.masks(images))

    def plan(self, request: PlanRequest) -> Plan:
        return self.policies[request.subtask].plan(request)


def roll_out(
    twin: Twin,
    cameras: Cameras,
    models: Models,
    subtasks: Sequence[Subtask],
    steering: bool,
    seed: int,
) -> Rollout:
    """Run these sub-tasks in a row, from the first one's start state for this seed."""
    twin.reset_for_rollout(subtasks[0].name, seed)
    stages = load_stages(twin.robot, subtasks, models.folder)
    sequencer = Sequencer(twin.robot, stages, twin.time, steering, seed)
    achieved = {subtask.name: False for subtask in subtasks}
    decisions = []
    while sequencer.outcome is None:
        # Frames between plans decide nothing, so they are not drawn.
        if sequencer.wants_plan(twin.time) and (
            request := sequencer.observe(models.observe(twin, cameras))
        ):
            decision = sequencer.accept(models.plan(request), twin.time)
            assert decision is not None  # nobody takes over here
            decisions.append(decision)
            if decision.ended:
                achieved[decision.subtask] = twin.scene.succeeded(decision.subtask)
        twin.submit(sequencer.targets(twin.time))
        twin.tick()
    return Rollout(seed, steering, achieved, sequencer.outcome, decisions)
