"""Serves one sub-task's policy. Requests carry their observation, so idling costs nothing."""

import os

from skillweave_msgs.srv import PlanChunks

from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import TaskNode, run_node
from skillweave_policy.nodes.conversions import plan_message, request_from
from skillweave_policy.nodes.policy_sets import chosen, policy_folders
from skillweave_policy.policies import open_policy
from skillweave_policy.skills import load_skills

CORES_LEFT_FREE = 3  # for the servo loop, the masks and the other nodes
MAX_THREADS = 4


class PolicyServerNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("policy_server")
        subtask = self.task.subtask(self.setting("subtask", str))
        threads = min(max(1, len(os.sched_getaffinity(0)) - CORES_LEFT_FREE), MAX_THREADS)
        folders = policy_folders(self)
        skills = [load_skills(self.robot, [subtask], folder, threads)[0] for folder in folders]
        self._sets = [(skill, open_policy(skill)) for skill in skills]
        self.create_service(PlanChunks, names.plan_service(subtask.name), self._plan)

    def _plan(self, message: Message, response: Message) -> Message:
        try:
            skill, policy = chosen(self._sets, message.policy_set)
            request = request_from(message, skill)
            return plan_message(policy.plan(request), request.stamp, self.robot)
        except SkillWeaveError as error:
            response.code, response.message = response.FAILED, str(error)
            return response


def main() -> None:
    run_node(PolicyServerNode)


if __name__ == "__main__":
    main()
