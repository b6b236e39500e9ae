"""The kinesthetic demonstrator's body: it pushes the robot's fingers and shows in the pictures."""

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_sim.robot_model import Shape, add_servo

PUSH_GROUP = 1
STIFFNESS, DAMPING, STRENGTH = 12.0, 0.05, 1.0  # N·m/rad, N·m·s/rad and N·m at a robot joint
SKIN_TONES = np.array([(0.96, 0.8, 0.69), (0.36, 0.23, 0.16)])

# Radius in metres of the capsule between each pair of points.
LIMBS = {
    ("elbow", "cuff"): 0.042,
    ("cuff", "wrist"): 0.028,
    ("wrist", "knuckle0"): 0.024,
    ("wrist", "knuckle1"): 0.024,
    ("knuckle0", "touch0"): 0.01,
    ("knuckle1", "touch1"): 0.011,
}


def add_teacher(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Add a push actuator to each hand joint. `Teacher` draws the limbs."""
    for joint in robot.hand.names:
        add_servo(spec, f"push_{joint}", joint, STIFFNESS, DAMPING, STRENGTH).group = PUSH_GROUP
    spec.option.disableactuator = 1 << PUSH_GROUP


class Teacher:
    """A person's forearm and hand, holding two of the robot's fingers by their last links."""

    def __init__(self, held_links: tuple[str, str], seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.held_links = held_links
        self.seed = seed
        tone = rng.random()
        self._skin = np.append(tone * SKIN_TONES[0] + (1 - tone) * SKIN_TONES[1], 1)
        self._sleeve = np.append(rng.uniform(0.05, 0.8, 3), 1)
        # From the side away from the wrist camera's bracket, so finger and thumb straddle the grip.
        bearing, slope = rng.uniform(-2.3, -0.8), rng.uniform(0.05, 0.5)
        self._approach = np.array([np.cos(bearing), np.sin(bearing), slope])
        self._approach /= np.linalg.norm(self._approach)

    def draw(self, scene: mujoco.MjvScene, data: mujoco.MjData) -> None:
        points = self._skeleton(data)
        for (start, end), radius in LIMBS.items():
            geom = scene.geoms[scene.ngeom]
            colour = (self._sleeve if start == "elbow" else self._skin).astype(np.float32)
            mujoco.mjv_initGeom(
                geom, Shape.mjGEOM_CAPSULE, np.zeros(3), np.zeros(3), np.eye(3).ravel(), colour
            )
            mujoco.mjv_connector(geom, Shape.mjGEOM_CAPSULE, radius, points[start], points[end])
            # With an identity of its own, it hides objects in the segmentation too.
            geom.segid, geom.objid, geom.objtype = scene.ngeom, -1, mujoco.mjtObj.mjOBJ_UNKNOWN
            scene.ngeom += 1

    def _skeleton(self, data: mujoco.MjData) -> dict[str, Floats]:
        held = np.array([_middle_of(data, link) for link in self.held_links])
        centre = held.mean(axis=0)
        points = {
            "wrist": centre + 0.14 * self._approach,
            "cuff": centre + 0.24 * self._approach,
            "elbow": centre + 0.42 * self._approach,
        }
        for index, link in enumerate(held):
            outward = (link - centre) / np.linalg.norm(link - centre)
            points[f"touch{index}"] = link + 0.018 * outward
            points[f"knuckle{index}"] = centre + 0.075 * self._approach + 0.025 * outward
        return points


def _middle_of(data: mujoco.MjData, link: str) -> Floats:
    body = data.body(link)
    return np.asarray(body.xpos + body.xmat.reshape(3, 3) @ (0, -0.022, 0))
