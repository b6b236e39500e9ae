"""A ROS 2 node with which tests watch and command a running graph."""

import time
from contextlib import contextmanager, nullcontext

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from skillweave_msgs.action import ExecuteTask
from skillweave_msgs.msg import RecorderStatus, RobotStatus
from skillweave_msgs.srv import CommandRobot, InjectFault, Record, ResetTwin
from trajectory_msgs.msg import JointTrajectory

from skillweave.graph.supervisor import running
from skillweave_core.ros import names
from skillweave_core.ros.conversions import targets_message
from skillweave_core.ros.namespace import relative
from skillweave_core.ros.node import GraphNode
from skillweave_core.targets import JointTargets
from skillweave_policy.outcomes import Decision
from stalls import stalls


class Client:
    def __init__(self, robot, processes):
        self.processes = processes
        self.node = GraphNode("test_client")
        self.action = ActionClient(self.node, ExecuteTask, relative(names.EXECUTE_TASK))
        self.targets = self.node.create_publisher(JointTrajectory, robot.topics.joint_targets, 1)
        self.commands, self.feedback = [], []
        self.node.create_subscription(
            JointState, robot.topics.joint_commands, lambda m: self.commands.append(m.position), 1
        )
        self.status, self._services = None, {}
        self.node.create_subscription(RobotStatus, names.ROBOT_STATUS, self._heed_robot, 1)
        self.recorder = None
        self.node.create_subscription(RecorderStatus, names.RECORDER_STATUS, self._heed_recorder, 1)

    def close(self):
        """Shutting down would leave its publishers in the next test's graph until collected."""
        self.action.destroy()
        self.node.destroy_node()

    def _heed_robot(self, status):
        if self.status is None or status.cause != self.status.cause:
            stalls.note(status.cause)
        self.status = status

    def _heed_recorder(self, status):
        # A start is refused as a matter of course while the graph comes up.
        if self.recorder is not None and status.takes_ended != self.recorder.takes_ended:
            stalls.note(status.message)
        self.recorder = status

    def until(self, condition, timeout_s=30):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def result(self, future):
        self.until(future.done)
        reply = future.result()
        if isinstance(reply, ExecuteTask.Impl.GetResultService.Response):
            stalls.note(reply.result.message)
        return reply

    def call(self, kind, name, **fields):
        if kind is InjectFault and fields["fault"] != "none":
            stalls.provoke()
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, name)
        service = self._services[name]
        self.until(service.service_is_ready)
        return self.result(service.call_async(kind.Request(**fields)))

    def command(self, *commands, **fields):
        for command in commands:
            reply = self.call(CommandRobot, names.COMMAND_ROBOT, command=command, **fields)
            assert reply.code == reply.OK, reply.message

    def record(self, command):
        reply = self.call(Record, names.RECORD, command=getattr(Record.Request, command))
        if command == "SAVE":
            stalls.note(reply.message)
        return reply

    def keep(self, seconds, doing=lambda: None):
        """Do something thirty times a second."""
        for _ in range(round(30 * seconds)):
            doing()
            due = time.monotonic() + 1 / 30
            self.until(lambda due=due: time.monotonic() > due)

    def cause_of_stop(self):
        self.until(lambda: self.status.state == RobotStatus.STOPPED, timeout_s=10)
        return self.status.cause

    def send_target(self, robot, position):
        stalls.provoke()  # this source falls silent at once
        self.until(self.targets.get_subscription_count)
        now = time.time()
        targets = JointTargets(now + np.array([0.1, 1.0]), np.array([position, position]))
        self.targets.publish(targets_message(targets, robot.joint_names, now, "test"))

    def watch(self, ticks):
        """The next commands that are published."""
        self.commands.clear()
        self.until(lambda: len(self.commands) >= ticks)
        return np.array(self.commands)

    def reset(self, subtask, seed=0):
        self._set_scene(subtask, seed)
        self.watch(20)

    def _set_scene(self, subtask, seed=0):
        """As a person would, who also ends any stop."""
        self.call(ResetTwin, names.RESET_TWIN, subtask=subtask, seed=seed)
        for command in ("reset", "enable"):
            self.call(CommandRobot, names.COMMAND_ROBOT, command=command)

    def send(self, **fields):
        return self.result(self._ask(**fields))

    def _ask(self, **fields):
        self.until(self.action.server_is_ready, timeout_s=120)

        def note(message):
            self.feedback.append(Decision.from_message(message.feedback.state))

        self.feedback = []
        return self.action.send_goal_async(ExecuteTask.Goal(**fields), note)

    def start_unscrewing(self):
        goal = self.send(subtasks=["unscrew"])
        ending = goal.get_result_async()
        self.until(lambda: len(self.feedback) >= 3 or ending.done())
        assert not ending.done(), self.result(ending).result.message
        assert np.ptp(self.watch(10), axis=0).max() > 0.01
        return goal

    def until_a_new_chunk(self):
        """A source that falls silent trips the watchdog only while it has some way to go."""
        self.feedback.clear()
        self.until(lambda: self.feedback)

    def unscrew_afresh(self):
        """The running goal's result. Getting this far also shows that the last fault is over."""
        self.until_plans_work("unscrew")
        self.reset("unscrew")
        return self.start_unscrewing().get_result_async()

    def until_plans_work(self, subtask):
        """Nodes that have just started again take a moment to find one another."""

        def tries():
            self._set_scene(subtask)
            asked, patience = self._ask(subtasks=[subtask]), time.monotonic() + 1
            self.until(lambda: asked.done() or time.monotonic() > patience)
            if asked.done() and (goal := asked.result()).accepted:
                ending = goal.get_result_async()
                self.until(lambda: self.feedback or ending.done())
                goal.cancel_goal_async()
                self.until(ending.done)
            return self.feedback

        self.until(tries)

    def assert_holds(self, within=0, after_ticks=15):
        assert np.ptp(self.watch(after_ticks + 15)[after_ticks:], axis=0).max() <= within


@contextmanager
def client_of(robot, nodes, has_robot=True):
    """Without `nodes`, of a graph that somebody else has started."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with nullcontext() if nodes is None else running(nodes) as processes:
            client = Client(robot, processes)
            try:
                client.until(lambda: client.status or not has_robot, timeout_s=120)
                yield client
            finally:
                client.close()
    finally:
        rclpy.shutdown()
