"""The bag of a rollout of the nut task, from made-up streams."""

import math

import numpy as np

from recordings import EPOCH, angles, records, streams
from skillweave.graph.rollout_bag import OWN_TOPICS, RolloutBag, register_own_messages
from skillweave.graph.run_log import RolloutLog
from skillweave_core.episode import BAG_MESSAGES, TYPES
from skillweave_core.frames import mask_topic
from skillweave_core.ros import names

NAMES = "reach", "unscrew", "place"


def own(topic, time, **fields):
    """The fields that are not given are empty."""
    register_own_messages()
    kind = OWN_TOPICS[topic]
    blanks = {n: "" if spec[1][0] == "string" else 0 for n, spec in TYPES.fielddefs[kind][1]}
    return topic, EPOCH + time, TYPES.types[kind](**blanks | fields)


def decision(time, subtask, **fields):
    unscored = {"score": math.nan, "candidate_scores": np.zeros(1), "attention": []}
    header = BAG_MESSAGES.header(EPOCH + time)
    return own(names.STEERING_STATE, time, header=header, subtask=subtask, **unscored | fields)


def targets(robot, time):
    """They lead the commands by 0.05 s, as those lead the joints."""
    none, point = np.empty(0), TYPES.types["trajectory_msgs/msg/JointTrajectoryPoint"]
    points = [
        point(angles(robot, time + s + 0.1), none, none, none, BAG_MESSAGES.time(s, "Duration"))
        for s in np.arange(0, 1.5, 0.25)
    ]
    kind = TYPES.types["trajectory_msgs/msg/JointTrajectory"]
    message = kind(BAG_MESSAGES.header(EPOCH + time), robot.joint_names, points)
    return robot.topics.joint_targets, EPOCH + time, message


def apart(robot, messages):
    """The bridge sends the arm's states and the hand's in messages of their own."""
    for topic, time, message in messages:
        if topic != robot.topics.joint_states:
            yield topic, time, message
            continue
        for part in (robot.arm_slice, robot.hand_slice):
            yield (
                topic,
                time,
                BAG_MESSAGES.joint_state(time, message.name[part], message.position[part]),
            )


def rollout(robot, each_s=2, speed=1.0, code="FINISHED", paused=(0, 0), corner=2):
    """Each sub-task takes `each_s`. Every object's mask is a square with this `corner`."""
    total, mask = 3 * each_s, np.zeros((16, 24), np.uint8)
    mask[corner : corner + 4, corner : corner + 4] = 255
    messages = [*apart(robot, streams(robot, total + 0.2))]
    for topic, time, image in [*messages]:
        for camera in (camera for camera, own in robot.cameras.items() if own == topic):
            found = BAG_MESSAGES.image(image.header, mask)
            messages += [(mask_topic(camera, name), time, found) for name in ("nut", "container")]
    messages.append(own(names.ROBOT_STATUS, 0, speed_scale=speed))
    for time in np.arange(0, total, 0.25):
        name, is_paused = NAMES[int(time // each_s)], paused[0] <= time < paused[1]
        messages.append(own(names.TASK_STATUS, time, subtask=name, seed=7, paused=is_paused))
        if not is_paused:
            ended = (time + 0.25) % each_s == 0
            messages += [decision(time, name, ended=ended), targets(robot, time)]
    messages.append(own(names.TASK_STATUS, total, seed=7, code=code, message="Why."))
    return records(sorted(messages, key=lambda message: message[1]))


def record(path, robot, heard, identity="{}"):
    bag, log = RolloutBag(path, robot, identity, EPOCH), RolloutLog()
    for each in heard:
        log.hear(each)
        bag.add(each, log.paused_s(each.received))
    bag.finish({})
    return bag
