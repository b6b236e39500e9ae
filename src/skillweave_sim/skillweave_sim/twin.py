"""The simulated robot in a scene, commanded as the real one is."""

import zlib

import mujoco
import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_hw.gate import Gate
from skillweave_sim.changed_room import add_distractors, redecorate
from skillweave_sim.lab.materials import Materials
from skillweave_sim.lab.motors import Motors
from skillweave_sim.robot_model import ARM_SERVO_LAG_S, HAND_TORQUE_LIMIT, robot_spec
from skillweave_sim.room import add_room
from skillweave_sim.scene import Scene
from skillweave_sim.teacher import PUSH_GROUP, Teacher, add_teacher

SERVO_STEPS_PER_TICK = 3
PHYSICS_STEPS_PER_SERVO_STEP = 5


def random_stream(purpose: str, *seeds: int) -> np.random.Generator:
    """Streams differ by purpose, so no seed gives a rollout the start of a demonstration."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *seeds])


class Twin:
    """Physics that advances one camera period per `tick`. `time` is in seconds."""

    def __init__(self, robot: Robot, scene_type: type[Scene], changed_room: bool = False) -> None:
        self.robot = robot
        self.servo_period = robot.period / SERVO_STEPS_PER_TICK
        spec = robot_spec(robot)
        spec.option.timestep = self.servo_period / PHYSICS_STEPS_PER_SERVO_STEP
        add_room(spec, robot)
        add_teacher(spec, robot)
        scene_type.build(spec)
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
        self._motors = Motors(robot) if scene_type.is_lab else None
        self._materials = Materials(self.model, robot) if scene_type.is_lab else None

    @property
    def joints(self) -> Floats:
        """Measured angles."""
        angles = np.array(self.data.qpos[self._angles])
        return angles if self._motors is None else self._motors.read(angles)

    @property
    def commands(self) -> Floats:
        """The limiter's latest output."""
        return self.gate.limiter.position.copy()

    def reset(self, subtask: str, rng: np.random.Generator) -> None:
        """Draw a start state of the sub-task, with nobody in view, and let it settle."""
        if self._materials is not None:
            self._materials.vary(rng)
        mujoco.mj_resetData(self.model, self.data)
        self.teacher = None
        self.release_fingers()
        self.limit_hand_torque(np.full(len(self._pushes), HAND_TORQUE_LIMIT))
        start = self.scene.reset(subtask, rng)
        self.data.qpos[self._angles] = start.joints
        self.gate.place(start.commands)
        if self._motors is not None:
            self._motors.restart(start.commands, rng)
        for _ in range(round(0.3 / self.robot.period)):
            self.tick()

    def reset_for_rollout(self, subtask: str, seed: int) -> None:
        self.reset(subtask, random_stream(f"roll out {subtask}", seed))
        if self._changed_room:
            objects = np.array([self.data.body(name).xpos for name in self.scene.objects])
            redecorate(self.model, self.data, objects, random_stream("redecorate", seed))
            self.update_poses()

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
        goal = setpoint + self._lead * velocity
        if self._motors is not None:
            goal = self._motors.follow(goal, self.data.qpos[self._angles])
        self.data.ctrl[self._servos] = goal
        mujoco.mj_step(self.model, self.data, nstep=PHYSICS_STEPS_PER_SERVO_STEP)
        self.scene.update()

    def limit_hand_torque(self, limits: Floats) -> None:
        """In N·m for each hand joint."""
        self.model.actuator_forcerange[self._servos[self.robot.hand_slice]] = np.outer(
            limits, (-1, 1)
        )

    def snapshot(self) -> Floats:
        """The true state, enough to draw this moment again. Only offline labelling reads it."""
        return np.concatenate([self.data.qpos, self.data.mocap_pos.flat, self.data.mocap_quat.flat])

    def restore(self, snapshot: Floats) -> None:
        data = self.data
        parts = np.split(snapshot, np.cumsum([data.qpos.size, data.mocap_pos.size]))
        data.qpos[:], data.mocap_pos.flat, data.mocap_quat.flat = parts
        self.update_poses()

    def update_poses(self) -> None:
        # mj_step leaves the poses one step behind the angles.
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
