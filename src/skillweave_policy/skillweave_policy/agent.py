"""A task's skills in one process: one observation in, and one joint target out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame
from skillweave_policy.chain import Repertoire
from skillweave_policy.mask_predictor import TaskMasks
from skillweave_policy.outcomes import Code, Decision, Outcome
from skillweave_policy.policies import open_policy
from skillweave_policy.sequencer import Sequencer
from skillweave_policy.skills import Skill


class Agent:
    """It runs the graph's own sequencer. Call `reset`, and then `act` once for each tick.

    `decisions` holds what was made of each plan since the reset. `policies` are by sub-task.
    """

    def __init__(self, skills: Sequence[Skill], steering: bool = True, speed: float = 1.0) -> None:
        if not 0 < speed <= 1:
            raise SkillWeaveError(f"The speed is {speed}. Give a share above 0, and at most 1.")
        self.skills, self.steering = skills, steering
        self.policies = {skill.name: open_policy(skill) for skill in skills}
        self.speed = speed
        self._robot = skills[0].robot
        self._repertoire = Repertoire(skills)
        self._masks = TaskMasks(skills)
        self.reset()

    @property
    def outcome(self) -> Outcome | None:
        """None until the task has ended."""
        return self._sequencer.outcome

    @property
    def skill(self) -> Skill:
        """The one that is running."""
        return self._sequencer.skill

    def reset(self, seed: int = 0, subtasks: Sequence[str] = (), successor: str = "") -> None:
        """Begin the whole task, or these sub-tasks in a row. The seed is the policies'.

        The last one is steered towards the sub-task `successor`, which does not run.
        """
        names = subtasks or list(self._repertoire.skills)
        chain = self._repertoire.chain(names, self.steering, successor)
        self._sequencer = Sequencer(chain, 0.0, seed, self.speed)
        self._tick = 0
        self.decisions: list[Decision] = []

    def act(self, observation: Mapping[str, Any]) -> Floats:
        """The joint target for the next tick. Once the task has ended, the robot's commands."""
        now, sequencer = self._tick * self._robot.period, self._sequencer
        self._tick += 1
        # Frames between plans decide nothing, so their pictures are not even looked at.
        if sequencer.wants_plan(now) and (request := sequencer.observe(self.see(observation, now))):
            try:
                decision = sequencer.accept(self.policies[request.subtask].plan(request), now)
                self.decisions += [decision] if decision else []
            except SkillWeaveError as error:
                sequencer.stop(Code.POLICY_FAILED, str(error))
        target = sequencer.target_at(self._tick * self._robot.period)
        return np.array(observation["commands"], float) if target is None else target

    def see(self, observation: Mapping[str, Any], stamp: float = 0.0) -> Frame:
        """The observation with its predicted masks, as the running skill is shown it."""
        robot = self._robot
        try:
            images = {camera: np.asarray(observation["images"][camera]) for camera in robot.cameras}
            joints, commands = (np.array(observation[key], float) for key in ("joints", "commands"))
        except KeyError as error:
            raise SkillWeaveError(
                f"The observation lacks {error}. Give joints, commands, and images of "
                f"{list(robot.cameras)}."
            ) from error
        if any(image.dtype != np.uint8 or image.shape[2:] != (3,) for image in images.values()):
            raise SkillWeaveError("Give each image as RGB uint8, shaped (height, width, 3).")
        if any(v.shape != robot.home.shape or not np.isfinite(v).all() for v in (joints, commands)):
            raise SkillWeaveError(f"Give finite joints and commands for {robot.joint_names}.")
        images = {camera: robot.framed(camera, image) for camera, image in images.items()}
        return Frame(stamp, images, joints, commands, self._masks.of_views(self.skill.name, images))
