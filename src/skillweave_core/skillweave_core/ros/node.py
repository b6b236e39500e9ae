"""The base of every node: its settings, its clock, and a clean start and end."""

import argparse
import gc
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from rclpy.task import Future

from skillweave_core.bags import Record
from skillweave_core.clock import ClockWatch
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import Frame, FrameAssembler
from skillweave_core.messages import Message
from skillweave_core.robot import Robot
from skillweave_core.ros.discovery import (
    LOOPBACK_ENVIRONMENT,
    fresh_port_environment,
    keeps_own_middleware,
    peer_environment,
)
from skillweave_core.ros.namespace import choose_namespace, current_namespace, relative
from skillweave_core.ros.sensors import MATCH_EVERY_S, SensorSubscription
from skillweave_core.settings import load_yaml
from skillweave_core.task import load_task_file

WAKE_UP_S = 0.1
START_UP_S, REPLY_S = 180.0, 10.0

# Noted, not raised: an exception could land inside rclpy, or halfway through a command to a device.
_signals: list[int] = []


def sensor_qos(depth: int) -> QoSProfile:
    """Best effort, since that hears reliable and best-effort publishers alike."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class GraphNode(Node):
    """It takes every name as relative to its namespace, even one that begins with a slash."""

    def __init__(self, name: str) -> None:
        # Parameters are read once, so services to change them would only slow each spin.
        super().__init__(name, namespace=current_namespace(), start_parameter_services=False)
        choose_namespace(self.get_namespace())  # a remapping may have changed it

    def create_publisher(self, kind: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_publisher(kind, relative(topic), *more, **options)

    def create_subscription(self, kind: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_subscription(kind, relative(topic), *more, **options)

    def create_service(self, kind: Any, name: str, *more: Any, **options: Any) -> Any:
        return super().create_service(kind, relative(name), *more, **options)

    def create_client(self, kind: Any, name: str, **options: Any) -> Any:
        return super().create_client(kind, relative(name), **options)

    def get_publishers_info_by_topic(self, topic: str) -> Any:
        return super().get_publishers_info_by_topic(relative(topic))


class TaskNode(GraphNode):
    """A node that is given the parameters `task_file` and `robot_file`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)
        self._steady_clock, self._clock_watch = (
            Clock(clock_type=ClockType.STEADY_TIME),
            ClockWatch(),
        )
        self._sensors: list[SensorSubscription] = []
        self._matched_at = -math.inf
        # It also ends a spin, more cheaply than a timeout, for which rclpy makes a timer each time.
        self.every(WAKE_UP_S, self._match_publishers)
        self.task = load_task_file(Path(self.setting("task_file", str)))
        self.robot = load_yaml(Path(self.setting("robot_file", str)), Robot)

    def setting[T](self, name: str, kind: Callable[[Any], T]) -> T:
        value = self.declare_parameter(name, Parameter.Type.from_parameter_value(kind(0))).value
        if value is None:
            raise SkillWeaveError(f"A parameter is missing. Add: --ros-args -p {name}:=VALUE")
        return kind(value)

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def every(self, period_s: float, callback: Callable[[], object]) -> None:
        """A timer that keeps its pace when the computer's clock is set."""
        self.create_timer(period_s, callback, clock=self._steady_clock)

    def after_clock_jump(self, cause: str) -> None:
        """End whatever relies on earlier times. It runs twice: see `ClockWatch.upset`."""

    def subscribe_to_sensor(
        self, kind: str, topic: str, take: Callable[..., None], depth: int, raw: bool = False
    ) -> SensorSubscription:
        """It keeps to its publishers' reliability, until it is given to `destroy_subscription`."""
        self._sensors.append(SensorSubscription(self, kind, topic, take, depth, raw))
        return self._sensors[-1]

    def destroy_subscription(self, subscription: Subscription | SensorSubscription) -> bool:
        if isinstance(subscription, SensorSubscription):
            self._sensors.remove(subscription)
            subscription = subscription.current
        return bool(super().destroy_subscription(subscription))

    def _match_publishers(self) -> None:
        if (now := time.monotonic()) > self._matched_at + MATCH_EVERY_S:
            self._matched_at = now
            for sensor in self._sensors:
                sensor.match_publishers()

    def subscribe_to_records(
        self, kinds: dict[str, str], take: Callable[[Record], None], depth: int
    ) -> list[SensorSubscription]:
        """Hear topics of these types as a bag holds them, still serialised."""

        def hear(topic: str, data: bytes, about: dict[str, int]) -> None:
            # The middleware's time, so that a backlog in this process does not look like skew.
            take(Record(topic, kinds[topic], about["received_timestamp"] * 1e-9, data))

        return [
            self.subscribe_to_sensor(kind, topic, partial(hear, topic), depth, raw=True)
            for topic, kind in kinds.items()
        ]

    def subscribe_to_frames(self, assembler: FrameAssembler, take: Callable[[Frame], None]) -> None:
        def add(topic: str, message: Message) -> None:
            for frame in assembler.add(topic, message, self.now()):
                take(frame.framed(self.robot))

        for topic, kind in assembler.topic_types.items():
            self.subscribe_to_sensor(kind, topic, partial(add, topic), depth=10)

    def work(self) -> None:
        while True:
            self.spin_once()

    def spin_once(self) -> None:
        """Wait for one callback, for `WAKE_UP_S` at most, and run it."""
        self.exit_if_signalled()
        if cause := self._clock_watch.upset():
            self.after_clock_jump(cause)
        self._own_executor.spin_once()

    def wait(self, is_over: Callable[[], object], what: str, timeout_s: float = REPLY_S) -> None:
        """Spin until something holds. Call it from `work`, never from a callback."""
        deadline = time.monotonic() + timeout_s
        while not is_over():
            if time.monotonic() > deadline:
                raise SkillWeaveError(
                    f"Waited {timeout_s:g} s for {what}. Check that the computer is not overloaded."
                )
            self.spin_once()

    def result(self, future: Future, what: str, timeout_s: float = REPLY_S) -> Message:
        self.wait(future.done, what, timeout_s)
        return future.result()

    def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > until, "a pause", math.inf)

    def exit_if_signalled(self) -> None:
        if _signals:
            sys.exit(0)

    def close(self) -> None:
        """Runs on the way out, while the node can still publish."""


def run_node(
    make_node: Callable[[], TaskNode], environment: dict[str, str] = LOOPBACK_ENVIRONMENT
) -> None:
    """The `main` of a node. By default it keeps to this computer."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--peer", type=peer_environment, default=environment)
    if not keeps_own_middleware():
        os.environ.update(parser.parse_known_args()[0].peer | fresh_port_environment())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: _signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = make_node()
        gc.freeze()  # a full collection over the imported libraries would outlast several ticks
        node.work()
    except (SkillWeaveError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        if node is not None:
            node.close()
            node.destroy_node()
        rclpy.shutdown()
        gc.unfreeze()  # or Triton, which the twin loads, would list its objects as leaks
