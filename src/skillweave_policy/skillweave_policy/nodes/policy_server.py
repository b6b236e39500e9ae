"""Serves one sub-task's policy. Requests carry their observation, so idling costs nothing."""

import os
from pathlib import Path

from skillweave_msgs.srv import PlanChunks

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.nodes.conversions import plan_message, request_from
from skillweave_policy.policies import open_policy
from skillweave_policy.skills import load_skills

CORES_LEFT_FREE = 3  # for the servo loop, the masks and the other nodes
MAX_THREADS = 4


class PolicyServerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("policy_server")
        subtask = self.task.subtask(self.setting("subtask", str))
        policies = Path(self.setting("policies", str))
        threads = min(max(1, len(os.sched_getaffinity(0)) - CORES_LEFT_FREE), MAX_THREADS)
        (self._skill,) = load_skills(self.robot, [subtask], policies, threads)
        self._policy = open_policy(self._skill)
        self.create_service(PlanChunks, names.plan_service(subtask.name), self._plan)

    def _plan(self, message: Message, response: Message) -> Message:
        try:
            request = request_from(message, self._skill)
            return plan_message(self._policy.plan(request), request.stamp, self.robot)
        except SkillWeaveError as error:
            response.code, response.message = response.FAILED, str(error)
            return response


def main() -> None:
    run_node(PolicyServerNode)


if __name__ == "__main__":
    main()
