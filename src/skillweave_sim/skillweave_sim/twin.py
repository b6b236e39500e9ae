"""The simulated robot in a scene, commanded as the real one is."""

from collections import deque

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_hw.gate import Gate
from skillweave_sim.changed_room import add_distractors, redecorate
from skillweave_sim.lab.clutter import add_clutter
from skillweave_sim.lab.room import furnish
from skillweave_sim.lab.world import Lab
from skillweave_sim.robot_model import ARM_SERVO_LAG_S, HAND_TORQUE_LIMIT, robot_spec
from skillweave_sim.room import add_plain_walls, add_room
from skillweave_sim.scene import Scene
from skillweave_sim.streams import random_stream as random_stream
from skillweave_sim.teacher import PUSH_GROUP, Teacher, add_teacher

SERVO_STEPS_PER_TICK = 3
PHYSICS_STEPS_PER_SERVO_STEP = 5


class Twin:
    """Physics that advances one camera period per `tick`. `time` is in seconds.

    `lab` is None unless the scene is one of the lab's.
    """

    def __init__(
        self,
        robot: Robot,
        scene_type: type[Scene],
        changed_room: bool = False,
        shaken: bool = False,
    ) -> None:
        if shaken and not scene_type.is_lab:
            raise SkillWeaveError(
                "Only a lab task can be shaken, such as nut_lab. Leave that option out, or ask "
                "for the changed room."
            )
        self.robot = robot
        self.servo_period = robot.period / SERVO_STEPS_PER_TICK
        spec = robot_spec(robot)
        spec.option.timestep = self.servo_period / PHYSICS_STEPS_PER_SERVO_STEP
        add_room(spec, robot)
        add_teacher(spec, robot)
        (furnish if scene_type.is_lab else add_plain_walls)(spec)
        before = len(spec.worldbody.bodies)
        scene_type.build(spec)
        scene_bodies = [body.name for body in spec.worldbody.bodies[before:] if body.name]
        if scene_type.is_lab:
            add_clutter(spec)
        if changed_room:
            add_distractors(spec)
        self._changed_room = changed_room
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.scene = scene_type(robot, self.model, self.data)
        self.teacher: Teacher | None = None
        self.time = 0.0
        self._angles = np.array([self.model.joint(n).qposadr[0] for n in robot.joint_names])
        self._servos = np.array([self.model.actuator(n).id for n in robot.joint_names])
        self._pushes = np.array([self.model.actuator(f"push_{n}").id for n in robot.hand.names])
        # The real arm tracks closely; this feed-forward cancels the lag of the servos' damping.
        self._lead = robot.per_joint(arm=ARM_SERVO_LAG_S, hand=0)
        self.gate = Gate(robot, robot.home, self.servo_period)
        self.lab = Lab(self.scene, scene_bodies, shaken) if scene_type.is_lab else None
        self._recent = deque[Floats](maxlen=0)  # a snapshot from before each late servo period

    @property
    def joints(self) -> Floats:
        """Measured angles."""
        angles = np.array(self.data.qpos[self._angles])
        return angles if self.lab is None else self.lab.motors.read(angles)

    @property
    def commands(self) -> Floats:
        """The limiter's latest output."""
        return self.gate.limiter.position.copy()

    @property
    def pictured(self) -> Floats:
        """The snapshot of the moment whose pictures arrive now."""
        return self._recent[0] if self._recent else self.snapshot()

    def reset(self, subtask: str, rng: np.random.Generator) -> None:
        """Draw a start state of the sub-task, with nobody in view, and let it settle."""
        mujoco.mj_resetData(self.model, self.data)
        self.teacher = None
        self.release_fingers()
        self.limit_hand_torque(np.full(len(self._pushes), HAND_TORQUE_LIMIT))
        start = (self.scene.reset if self.lab is None else self.lab.begin_take)(subtask, rng)
        self.data.qpos[self._angles] = start.joints
        self.gate.place(start.commands)
        if self.lab is not None:
            self.update_poses()
            self.lab.scatter_clutter()
            self._recent = deque(maxlen=self.lab.picture_delay_ticks * SERVO_STEPS_PER_TICK)
        for _ in range(round(0.3 / self.robot.period)):
            self.tick()

    def reset_for_rollout(self, subtask: str, seed: int) -> None:
        self.reset(subtask, random_stream(f"roll out {subtask}", seed))
        if self.lab is not None:
            self.lab.await_approach(subtask)
        if self._changed_room:
            objects = np.array([self.data.body(name).xpos for name in self.scene.objects])
            redecorate(self.model, self.data, objects, random_stream("redecorate", seed))
            self.restore(self.snapshot())  # or late pictures would lack the distractors

    def submit(self, targets: JointTargets) -> None:
        self.gate.submit(targets, self.time)

    def push_fingers(self, towards: Floats) -> None:
        """Have a person pull the hand's joints towards these angles."""
        self.model.opt.disableactuator = 0
        self.data.ctrl[self._pushes] = towards

    def release_fingers(self) -> None:
        self.model.opt.disableactuator = 1 << PUSH_GROUP

    def tick(self, led: Floats | None = None) -> None:
        """While the robot is guided, `led` takes the place of targets."""
        limiter = self.gate.limiter
        for _ in range(SERVO_STEPS_PER_TICK):
            now = self.time + self.servo_period
            command = self.gate.step(now) if led is None else limiter.step(led)
            self.drive(command, limiter.velocity)
        self.update_poses()

    def drive(self, setpoint: Floats, velocity: Floats) -> None:
        """One servo period at the motors' own level. Only the gate and the emulators get here."""
        self.time += self.servo_period
        goal: Floats = setpoint + self._lead * velocity
        if self.lab is not None:
            self._recent.append(self.snapshot())
            goal = self.lab.step(goal, self.data.qpos[self._angles], self.servo_period)
        self.data.ctrl[self._servos] = goal
        mujoco.mj_step(self.model, self.data, nstep=PHYSICS_STEPS_PER_SERVO_STEP)
        self.scene.update()

    def limit_hand_torque(self, limits: Floats) -> None:
        """In N·m for each hand joint."""
        self.model.actuator_forcerange[self._servos[self.robot.hand_slice]] = np.outer(
            limits, (-1, 1)
        )

    def snapshot(self) -> Floats:
        """The true state, enough to draw this moment again. Only cameras and labelling read it."""
        data, of_lab = self.data, () if self.lab is None else self.lab.state
        return np.concatenate([data.qpos, data.mocap_pos.flat, data.mocap_quat.flat, of_lab])

    def restore(self, snapshot: Floats) -> None:
        """Return to a moment, which the cameras then show at once."""
        self.pose(self.data, snapshot)
        self._recent.clear()
        if self.lab is not None:
            self.lab.take, self.lab.time = self.lab.take_and_time(snapshot)

    def pose(self, data: mujoco.MjData, snapshot: Floats) -> None:
        """Put a moment's poses into `data`, and give the model that moment's looks."""
        joints, places = data.qpos.size, data.qpos.size + data.mocap_pos.size
        data.qpos[:], data.mocap_pos.flat = snapshot[:joints], snapshot[joints:places]
        data.mocap_quat.flat = snapshot[places : places + data.mocap_quat.size]
        if self.lab is not None:
            self.lab.dress(self.lab.take_and_time(snapshot)[0])
        _update_poses(self.model, data)

    def update_poses(self) -> None:
        # mj_step leaves the poses one step behind the angles.
        _update_poses(self.model, self.data)


def _update_poses(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
