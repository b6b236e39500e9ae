"""The parts that task.yaml names: the arm turns until its wrist camera sees a ball, and back."""

import mujoco
import numpy as np

import skillweave
from skillweave_sim.scene import Scene, Start

SPEED = 0.3  # rad/s


class BallScene(Scene):
    """Only a scene sees the true state."""

    subtasks = ("find", "go_home")
    objects = ("ball",)

    @staticmethod
    def build(spec):
        ball = spec.worldbody.add_body(name="ball", mocap=True)
        ball.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(0.04, 0, 0), rgba=(1, 0, 0, 1))

    def reset(self, subtask, rng):
        self.bearing = rng.uniform(-1.1, -0.8)
        self.data.mocap_pos[0] = (0.42 * np.cos(self.bearing), 0.42 * np.sin(self.bearing), 0.04)
        joints = self.robot.home
        joints[0] = self.bearing if subtask == "go_home" else 0.5
        return Start(joints=joints, commands=joints)

    def succeeded(self, subtask):
        if subtask == "find":
            return bool(abs(self.joints[0] - self.bearing) < 0.6)
        return bool(abs(self.joints[0]) < 0.1)


class TurnBase:
    """A policy. It turns the first joint steadily towards an angle."""

    def __init__(self, skill, to):
        self.to = to
        self.travel = SPEED * skill.robot.period * np.arange(1, skill.timing.chunk_ticks + 1)

    def plan(self, request):
        start = request.committed[-1]
        chunk = np.tile(start, (len(self.travel), 1))
        chunk[:, 0] += np.clip(self.to - start[0], -self.travel, self.travel)
        return skillweave.Plan(chunk[None])


def sees_red(frame):
    """The simplest monitor is a function that says whether the skill has finished."""
    red, green, _ = frame.images["wrist"][64:].reshape(-1, 3).T
    return ((red > 100) & (green < 30)).sum() > 20


class BaseAt(skillweave.Monitor):
    """A monitor class answers any of a monitor's questions, and leaves the rest to ours."""

    def __init__(self, skill, angle):
        self.angle = angle

    def check_start(self, frame):
        if abs(frame.joints[0] - self.angle) > 2:
            return skillweave.Outcome(skillweave.Code.BAD_START, "The base is turned too far.")
        return None

    def time_left(self, moment):
        return abs(moment.frame.joints[0] - self.angle) / SPEED


class AtOnce:
    """A hand-off. It plays the first candidate, and hands over once the skill has finished."""

    candidates = 1

    def __init__(self, skill, successor):
        pass

    def choose(self, frame, chunks, has_finished):
        return skillweave.Choice(chunks[0], is_ready=has_finished)
