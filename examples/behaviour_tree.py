"""A py_trees behaviour tree over the ExecuteTask action. docs/reuse.md says how to run it."""

import sys

import rclpy
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.decorators import Retry
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from skillweave_msgs.action import ExecuteTask


class Skill(Behaviour):
    """Succeeds if the skill's monitors say that it is done."""

    def __init__(self, client, name, successor=""):
        super().__init__(name)
        self.client = client
        self.request = ExecuteTask.Goal(subtasks=[name], successor=successor)

    def initialise(self):
        self.asked, self.ending = self.client.send_goal_async(self.request), None

    def update(self):
        if not self.asked.done():
            return Status.RUNNING
        if not self.asked.result().accepted:
            print(f"{self.name}: another goal is running")
            return Status.FAILURE
        self.ending = self.ending or self.asked.result().get_result_async()
        if not self.ending.done():
            return Status.RUNNING
        result = self.ending.result().result
        print(f"{self.name}: {result.message}")
        if result.code in (result.CANCELLED, result.ROBOT_NOT_ENABLED):
            sys.exit(1)  # what a person stopped is not tried again
        return Status.SUCCESS if result.code == result.FINISHED else Status.FAILURE

    def terminate(self, new_status):
        """A skill that the tree gives up must not go on moving the robot."""
        if self.status == Status.RUNNING and new_status == Status.INVALID:
            self.asked.add_done_callback(lambda asked: asked.result().cancel_goal_async())


class AskAPerson(Behaviour):
    def update(self):
        print("The robot holds. Please look at the nut.")
        return Status.FAILURE


def tree(client):
    steps = [
        Skill(client, "reach", successor="unscrew"),
        Retry("twice", Skill(client, "unscrew", successor="place"), num_failures=2),
        Skill(client, "place"),
    ]
    work = Sequence("take the nut off", memory=True, children=steps)
    return Selector("nut", memory=True, children=[work, AskAPerson("ask")])


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C can still cancel
    node = rclpy.create_node("behaviour_tree")
    client = ActionClient(node, ExecuteTask, "execute_task")
    if not client.wait_for_server(timeout_sec=60):
        sys.exit("No graph answers. Start one: skillweave run nut --bundled --episodes 0")
    root = tree(client)
    try:
        while root.status not in (Status.SUCCESS, Status.FAILURE):
            root.tick_once()
            rclpy.spin_once(node, timeout_sec=0.02)
    except KeyboardInterrupt:
        root.stop(Status.INVALID)
        for _ in range(50):
            rclpy.spin_once(node, timeout_sec=0.02)
    sys.exit(root.status != Status.SUCCESS)


if __name__ == "__main__":
    main()
