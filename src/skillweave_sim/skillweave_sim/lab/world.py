"""All that the lab adds to a twin, and what changes in it from one take to the next."""

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_sim.lab.clutter import Clutter
from skillweave_sim.lab.materials import Materials
from skillweave_sim.lab.motors import Motors
from skillweave_sim.lab.push import Push
from skillweave_sim.lab.room import BACKDROP
from skillweave_sim.lab.sensor import Sensor
from skillweave_sim.lab.shaking import CAMERA_MOVES, Shake
from skillweave_sim.scene import Scene, Start
from skillweave_sim.streams import random_stream

PICTURE_DELAY_TICKS = (1, 3)


class Lab:
    """A take lasts from one reset to the next, whether it is a demonstration or a rollout.

    How it looks follows from its number, `take`, so any moment of it can be drawn again from that,
    the seconds since its reset, `time`, and the poses. `scene_bodies` are those the scene added.
    """

    def __init__(self, scene: Scene, scene_bodies: list[str], is_shaken: bool) -> None:
        self.motors = Motors(scene.robot)
        self.sensors: dict[str, Sensor] = {}
        self.is_shaken = is_shaken
        self.take, self.time, self.picture_delay_ticks = 0, 0.0, 0
        self._scene, self._model = scene, scene.model
        self._materials = Materials(scene.model, scene.robot)
        self._clutter = Clutter(scene.model, scene.robot, scene_bodies)
        cameras = [scene.model.camera(name) for name in CAMERA_MOVES]
        self._mounts = {camera.name: np.append(camera.pos, camera.quat) for camera in cameras}
        self._dressed_for: int | None = None
        self._shake: Shake | None = None
        self._push: Push | None = None

    def begin_take(self, subtask: str, rng: np.random.Generator) -> Start:
        """Reset the scene. The start's angles are true, and its commands are the controller's."""
        # A child stream, so that the looks use up none of the scene's random numbers.
        self.take, self.time = int(rng.spawn(1)[0].integers(2**31)), 0.0
        self._push = None
        self._materials.vary(rng)
        start = self._scene.reset(subtask, rng)
        self.dress(self.take)
        delays = random_stream("delay pictures", self.take)
        self.picture_delay_ticks = int(delays.integers(*PICTURE_DELAY_TICKS, endpoint=True))
        if self._shake is not None:
            self.motors.zeros = self._shake.zeros
        commands = start.commands - self.motors.zeros
        self.motors.restart(commands, rng)
        return Start(start.joints, commands)

    def scatter_clutter(self) -> None:
        """Call this once the robot and the objects are in their places."""
        self._clutter.scatter(self._scene.data, random_stream("scatter clutter", self.take))

    def await_approach(self, subtask: str) -> None:
        """If shaken, push the object when the first sub-task's hand sets out for it."""
        scene = self._scene
        if self.is_shaken and scene.pushed and subtask == scene.subtasks[0]:
            rng = random_stream("push", self.take)
            self._push = Push(scene.robot, scene.model, scene.data, scene.pushed, rng)

    def step(self, setpoint: Floats, angles: Floats, period: float) -> Floats:
        """Begin one servo period, and return the angles that the servos pull to during it."""
        self.time += period
        if self._push is not None:
            self._push.step(period)
        return self.motors.follow(setpoint, angles)

    @property
    def state(self) -> Floats:
        """What the lab adds to the end of a snapshot."""
        return np.array([self.take, self.time])

    @staticmethod
    def take_and_time(snapshot: Floats) -> tuple[int, float]:
        return int(snapshot[-2]), float(snapshot[-1])

    def dress(self, take: int) -> None:
        """Give the model and the sensors a take's looks. The physics takes no notice."""
        if take == self._dressed_for:
            return
        self._dressed_for = take
        light: Floats = np.ones(3)
        self._clutter.restyle(random_stream("style clutter", take))
        if self.is_shaken:
            self._shake = Shake.draw(self._scene.robot, random_stream("shake", take))
            self._shake.move_cameras(self._model, self._mounts)
            start, backdrop = self._model.texture(BACKDROP).adr[0], self._shake.backdrop
            self._model.tex_data[start : start + backdrop.size] = backdrop.ravel()
            light = self._shake.light
        self.sensors = {
            camera: Sensor(light, random_stream(f"expose {camera}", take))
            for camera in self._mounts
        }
