"""How a person does each part of the cube task. Metres, radians and seconds."""

from collections.abc import Iterator

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.operator import Operator
from skillweave_sim.scenes.cube.poses import CLOSED, OPEN, PALM_UP
from skillweave_sim.scenes.cube.scene import CubeScene

# From the cube's centre to the grip pose that takes it. The hand leans forwards, which keeps the
# open thumb well above the floor of the workspace.
APPROACH = np.array([0, 0.002, 0.005, 0, 0.15, 0])
TURN_SPEED = 0.75  # rad/s; much faster would outrun the wrist
NEARLY_UP = 0.17  # rad left to turn when the hand begins to open
OPENING_S = 1.1

# Key poses that push the cube round on the palm by about 130 degrees; a row for each digit.
# CMA-ES found them, starting from OPEN with the cube's place, the palm's tilt, the pace and the
# poses themselves perturbed. Each candidate was scored both when pushed by a demonstrator and when
# its compliant goals were replayed by the motors alone. Fingers that overlapped were penalised.
GAIT = np.array(
    [
        [
            [-0.11, -0.78, 1.21, 1.22],
            [0.53, 0.0, -0.34, 1.17],
            [0.47, 0.89, 1.75, 1.01],
            [1.77, -0.23, 0.14, 0.55],
        ],
        [
            [-0.1, -1.0, 0.85, 0.6],
            [1.39, 0.58, 0.76, 1.61],
            [-0.22, 0.74, 0.83, 0.98],
            [0.52, 0.54, 1.43, -0.06],
        ],
        [
            [0.28, -0.76, 0.28, -0.02],
            [1.43, 0.04, 1.25, 0.63],
            [0.3, 0.43, 1.27, 0.46],
            [0.24, -0.2, 0.51, 0.62],
        ],
        [
            [0.11, -0.76, 1.78, 1.12],
            [0.14, -0.4, -0.18, 0.44],
            [1.23, -0.64, 1.07, 1.53],
            [0.52, 0.92, 0.06, 1.25],
        ],
        [
            [-0.01, -0.99, 0.33, 0.6],
            [1.51, 0.2, 0.85, 0.15],
            [1.01, 0.79, -0.3, 1.91],
            [0.48, -0.23, 1.01, 0.75],
        ],
    ]
).reshape(-1, len(OPEN))
GAIT_SPEED = 0.8  # rad/s, of the joint that goes furthest; the motors alone manage about 1


def grasp(scene: CubeScene, person: Operator) -> Iterator[Floats]:
    """Take the cube from above, turn the hand over, and let the cube fall onto the palm."""
    goal = np.append(scene.cube + person.rng.normal(0, (0.002, 0.002, 0.001)), [0, 0, 0]) + APPROACH
    yield from person.home_in(goal, OPEN, speed=0.18, tolerance=0.008, clearance=0.09)
    yield from person.move(0.6, pose=goal, fingers=CLOSED)
    yield from turn_over_and_open(person)
    yield from person.move(0.25)


def turn_over_and_open(person: Operator) -> Iterator[Floats]:
    """Steer to palm up by eye, and open while still settling: a policy stalls at a pause.

    The aim is off until late in the turn, so that the demonstrations show how to correct it.
    """
    misjudged = person.rng.normal(0, (0.035, 0.045, 0.02, 0.06, 0.06, 0.06))
    velocity = np.zeros(6)
    opened = 0.0
    while opened < 1:
        error = PALM_UP - person.pose
        angle_left = np.linalg.norm(error[3:])
        if angle_left < 1:
            misjudged *= 1 - 3 * person.period
        # Rising early keeps the tilting hand off the table.
        error[2] *= 1.5
        wanted = 2.2 * (error + misjudged)
        wanted /= max(1.0, np.linalg.norm(wanted[3:]) / TURN_SPEED)
        velocity += 0.15 * (person.pace * wanted - velocity)
        person.pose = person.pose + velocity * person.period
        if opened or angle_left < NEARLY_UP:
            opened = min(1.0, opened + person.pace * person.period / OPENING_S)
            person.fingers = CLOSED + opened * (OPEN - CLOSED)
        yield person.intent()


def levelled(pose: Floats) -> Floats:
    """The grip pose at the same point, with the palm facing straight up."""
    # Half a turn has two rotation vectors. Take the one that is near.
    return np.append(pose[:3], PALM_UP[3:] * np.sign(PALM_UP[3:] @ pose[3:]))


def rotate(scene: CubeScene, person: Operator) -> Iterator[Floats]:
    """Hold the palm level and lead the fingers through the gait.

    No pose comes twice, so the joints alone tell what comes next and when it is over.
    """
    level = levelled(person.pose)
    for key_pose in GAIT:
        fingers = key_pose + person.rng.normal(0, 0.015, len(key_pose))
        seconds = np.abs(fingers - person.fingers).max() / GAIT_SPEED
        yield from person.move(seconds, level, fingers)
    yield from person.move(0.3)


class ScriptedCubeScene(CubeScene):
    def demonstrate(
        self, subtask: str, start: Floats, rng: np.random.Generator
    ) -> Iterator[Floats]:
        script, sway = {"grasp": (grasp, 0.003), "rotate": (rotate, 0.002)}[subtask]
        return script(self, Operator(self.robot, self.grip, start, rng, sway))
