"""Plans and decisions to and from SkillWeave's own messages."""

from dataclasses import asdict

import numpy as np
from skillweave_msgs.msg import ActionChunks, SteeringState
from skillweave_msgs.srv import PlanChunks

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.messages import Message, joint_positions, seconds, views_from
from skillweave_core.robot import Robot
from skillweave_core.ros.conversions import LIVE_MESSAGES, pack_array, views_message
from skillweave_policy.outcomes import Decision
from skillweave_policy.policies import Plan, PlanRequest
from skillweave_policy.skills import Skill


def request_message(request: PlanRequest, skill: Skill) -> Message:
    robot, stamp = skill.robot, request.stamp
    return PlanChunks.Request(
        header=LIVE_MESSAGES.header(stamp),
        images=views_message(stamp, request.images),
        masks=_masks_message(stamp, request.masks),
        first_masks=_masks_message(stamp, request.first_masks),
        joints=LIVE_MESSAGES.joint_state(stamp, robot.joint_names, request.joints),
        committed=_chunks_message(request.committed[None], robot),
        candidates=request.candidates,
        seed=request.seed,
        fingerprint=skill.record.fingerprint,
    )


def request_from(message: Message, skill: Skill) -> PlanRequest:
    robot = skill.robot
    if message.fingerprint not in ("", skill.record.fingerprint):
        raise SkillWeaveError(
            f"The {skill.name} server holds another policy than the sequencer. Start both again, "
            "with the same policies."
        )
    joints = joint_positions(message.joints, robot.joint_names)
    if joints is None:
        raise SkillWeaveError(f"Give finite positions for the joints {robot.joint_names}.")
    return PlanRequest(
        subtask=skill.name,
        stamp=seconds(message.header.stamp),
        images=views_from(message.images, "rgb8"),
        masks=_masks_from(message.masks, skill),
        first_masks=_masks_from(message.first_masks, skill) if message.first_masks else {},
        joints=joints,
        committed=_chunks_from(message.committed, robot)[0],
        candidates=message.candidates,
        seed=message.seed,
    )


def plan_message(plan: Plan, stamp: float, robot: Robot) -> Message:
    return PlanChunks.Response(
        candidates=_chunks_message(plan.chunks, robot),
        remaining_s=float(plan.remaining_s),
        attention=views_message(stamp, plan.attention),
    )


def plan_from(message: Message, robot: Robot) -> Plan:
    if message.code != message.OK:
        raise SkillWeaveError(message.message)
    chunks = _chunks_from(message.candidates, robot)
    return Plan(chunks, message.remaining_s, views_from(message.attention, "mono8"))


def decision_message(decision: Decision) -> Message:
    fields = asdict(decision)
    stamp = fields.pop("stamp")
    fields["candidate_scores"] = pack_array(decision.candidate_scores)
    fields["attention"] = views_message(stamp, decision.attention)
    return SteeringState(header=LIVE_MESSAGES.header(stamp), **fields)


def _masks_message(stamp: float, masks: dict[str, dict[str, Pixels]]) -> list[Message]:
    return [mask for views in masks.values() for mask in views_message(stamp, views)]


def _masks_from(messages: list[Message], skill: Skill) -> dict[str, dict[str, Pixels]]:
    views = len(skill.robot.cameras)
    return {
        name: views_from(messages[n * views : (n + 1) * views], "mono8")
        for n, name in enumerate(skill.record.objects)
    }


def _chunks_message(chunks: Floats, robot: Robot) -> Message:
    positions = pack_array(chunks.astype(float))
    return ActionChunks(joint_names=robot.joint_names, count=len(chunks), positions=positions)


def _chunks_from(message: Message, robot: Robot) -> Floats:
    joints, values = robot.joint_names, np.array(message.positions)
    size = message.count * len(joints)
    if list(message.joint_names) != joints or not 0 < size <= len(values) or len(values) % size:
        raise SkillWeaveError(f"Chunks must hold whole targets for the joints {joints}, in order.")
    return values.reshape(message.count, -1, len(joints))
