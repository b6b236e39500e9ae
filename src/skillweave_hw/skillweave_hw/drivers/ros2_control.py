"""An arm or a hand through the topics of a ros2_control controller."""

import time
from typing import Annotated, Any, Literal

import numpy as np
import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from skillweave_core.arrays import Floats
from skillweave_core.messages import joint_positions, seconds
from skillweave_core.robot import Hand, JointGroup, Topic
from skillweave_core.ros.conversions import targets_message
from skillweave_core.ros.namespace import current_namespace
from skillweave_core.settings import ANY_CASE, Settings, validate
from skillweave_core.targets import JointTargets
from skillweave_hw.drivers import DeviceError, Driver, Reading

COMMANDS = {
    "forward": (Float64MultiArray, "commands"),
    "trajectory": (JointTrajectory, "joint_trajectory"),
}
DISCOVERY_S = 5.0
LEAD_S = 0.03  # how long a trajectory controller has to get to each target
MOST_BEHIND_S = 0.3  # of a joint's motion at its speed limit
SAME_STAMP_S, LATEST_ECHO_S = 1e-5, 1.0  # an older stamp is of a clock that was set back


class ControllerSettings(Settings):
    controller: Topic  # its node's name
    kind: Annotated[Literal["forward", "trajectory"], ANY_CASE]
    joint_states: Topic | None = None

    @property
    def states_topic(self) -> str:
        """By default the one beside the controller, which in a namespace is that robot's."""
        return self.joint_states or f"{self.controller.rpartition('/')[0]}/joint_states"


class Ros2Control(Driver):
    """Both kinds of controller hold their last target, so to halt is to send nothing."""

    def __init__(self, group: JointGroup, **settings: Any) -> None:
        self._settings = given = validate(settings, ControllerSettings, "the driver's settings")
        self._group, self._order = group, np.arange(len(group.names))
        self._node = rclpy.create_node(
            "hand_client" if isinstance(group, Hand) else "arm_client",
            namespace=current_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
        )
        kind, topic = COMMANDS[given.kind]
        self._commands = self._node.create_publisher(kind, f"{given.controller}/{topic}", 1)
        # Its messages are taken in `read`, so that no thread competes with the bridge's cycle.
        best_effort = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._states = self._node.create_subscription(
            JointState, given.states_topic, id, best_effort
        )
        self._latest = Reading(np.array(group.home), stamp=-np.inf)
        self._written: Floats | None = None
        speeds = [joint.max_speed or group.max_speed for joint in group.joints]
        self._most_behind = MOST_BEHIND_S * np.array(speeds)

    def connect(self) -> None:
        """A forward controller takes bare numbers, so it is asked what it would make of them."""
        controller, names = self._settings.controller, self._group.names
        joints, interface = self._parameter("joints"), self._parameter("interface_name")
        order = list(joints.string_array_value) if joints else []
        if sorted(order) != sorted(names):
            raise DeviceError(f"{controller} has the joints {order}. Give it exactly {names}.")
        if interface and interface.string_value not in ("", "position"):
            raise DeviceError(
                f"{controller} commands each joint's {interface.string_value}. Name a controller "
                "of positions."
            )
        self._order = np.array([names.index(name) for name in order])
        deadline = time.monotonic() + DISCOVERY_S
        while not (self._is_heard and self.read()) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._require_listener()
        if self._latest.stamp == -np.inf:
            raise DeviceError(
                f"{self._settings.states_topic} has no positions for {names}. Start "
                "joint_state_broadcaster."
            )

    def read(self) -> Reading | None:
        before = self._latest
        with self._states.handle:
            while taken := self._states.handle.take_message(JointState, False):
                positions = joint_positions(taken[0], self._group.names)
                stamp = seconds(taken[0].header.stamp)
                # The bridge may publish each reading again, on this same topic.
                is_echo = -SAME_STAMP_S < self._latest.stamp - stamp < LATEST_ECHO_S
                if positions is not None and not is_echo:
                    self._latest = Reading(positions, stamp)
        return None if self._latest is before else self._latest

    def enable(self) -> Floats:
        """A hand that grips stays short of its targets, and would let go if sent to where it is."""
        self._require_listener()
        self.read()
        if isinstance(self._group, Hand) and self._written is not None:
            return self._written
        return self._latest.positions

    def write(self, targets: Floats) -> None:
        # An inactive controller ignores its targets, and would leap to them once it is activated.
        is_behind = np.abs(targets - self._latest.positions) > self._most_behind
        if is_behind.any() and not isinstance(self._group, Hand):
            raise DeviceError(
                f"{self._group.names[is_behind.argmax()]} does not follow. Check that "
                f"{self._settings.controller} is active, and that nothing is in the way."
            )
        self._written = targets
        if self._settings.kind == "forward":
            self._commands.publish(Float64MultiArray(data=targets[self._order].tolist()))
        else:  # whose zero stamp means now, on the controller's clock
            point = JointTargets.single(LEAD_S, targets)
            self._commands.publish(targets_message(point, self._group.names, 0.0, ""))

    def halt(self) -> None:
        pass

    def close(self) -> None:
        self._node.destroy_node()

    @property
    def _is_heard(self) -> bool:
        return bool(self._commands.get_subscription_count())

    def _require_listener(self) -> None:
        if not self._is_heard:
            raise DeviceError(
                f"Nothing listens to {self._commands.topic_name}. Check that the controller is "
                "running, and its `kind` in the hardware file."
            )

    def _parameter(self, name: str) -> Any:
        """None if the controller has none of this name."""
        controller = self._settings.controller
        client = self._node.create_client(GetParameters, f"{controller}/get_parameters")
        executor, reply = SingleThreadedExecutor(), None
        if client.wait_for_service(DISCOVERY_S):
            reply = client.call_async(GetParameters.Request(names=[name]))
            rclpy.spin_until_future_complete(self._node, reply, executor, DISCOVERY_S)
        executor.shutdown()
        self._node.destroy_client(client)
        if reply is None or not reply.done():
            raise DeviceError(
                f"There is no controller {controller}. Start it in this ROS_DOMAIN_ID, and see "
                "`ros2 control list_controllers`."
            )
        return next(iter(reply.result().values), None)
