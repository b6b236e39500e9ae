import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import Reader

from recordings import EPOCH, demonstration
from skillweave_core.episode import BAG_MESSAGES, read_frames
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import FrameAssembler, mask_topic
from skillweave_core.messages import seconds
from skillweave_core.streams import StreamWatch, problems


def streams(robot, rng):
    """Two free-running cameras and faster joints in a shuffled order. Values tell the time."""
    messages = {}
    for camera, topic in robot.cameras.items():
        stamps = 100 + rng.uniform(0, 1 / 30) + np.arange(20) / 30
        messages[topic] = [
            BAG_MESSAGES.image(BAG_MESSAGES.header(stamp, camera), np.full((2, 2, 3), i, np.uint8))
            for i, stamp in enumerate(stamps)
        ]
    order = rng.permutation(23)
    names = [robot.joint_names[index] for index in order]
    for topic in (robot.topics.joint_states, robot.topics.joint_commands):
        messages[topic] = [
            BAG_MESSAGES.joint_state(stamp, names, stamp + order)
            for stamp in 100 + np.arange(80) / 100
        ]
    return messages


def assemble(robot, messages, topics):
    assembler = FrameAssembler(robot)
    queues = {topic: iter(queue) for topic, queue in messages.items()}
    return [frame for topic in topics for frame in assembler.add(topic, next(queues[topic]))]


@given(st.integers(0, 2**31))
def test_frames_hold_each_stream_at_their_stamp_however_topics_interleave(robot, seed):
    rng = np.random.default_rng(seed)
    messages = streams(robot, rng)
    topics = [topic for topic, queue in messages.items() for _ in queue]
    frames = assemble(robot, messages, topics)
    shuffled = assemble(robot, messages, rng.permutation(topics))

    assert len(frames) >= 18
    assert [frame.image_stamps for frame in frames] == [frame.image_stamps for frame in shuffled]
    for frame, same in zip(frames, shuffled, strict=True):
        np.testing.assert_array_equal(frame.joints, same.joints)
        np.testing.assert_allclose(frame.joints, frame.stamp + np.arange(23), atol=1e-6)
        assert abs(frame.image_stamps["wrist"] - frame.stamp) <= 0.02


def test_a_gap_in_one_stream_drops_frames_and_invents_none(robot):
    messages = streams(robot, np.random.default_rng(0))
    whole = assemble(robot, messages, [t for t, queue in messages.items() for _ in queue])
    del messages[robot.cameras["wrist"]][5:10]
    gapped = assemble(robot, messages, [t for t, queue in messages.items() for _ in queue])
    assert len(gapped) == len(whole) - 5


def write_bag(path, messages):
    with writing_episode(path, {}) as episode:
        for topic, queue in messages.items():
            for message in queue:
                episode.write_message(topic, seconds(message.header.stamp), message)


def test_an_episode_is_a_version_8_mcap_bag_that_reads_back(robot, tmp_path):
    messages = streams(robot, np.random.default_rng(0))
    write_bag(tmp_path / "episode", messages)
    assert "version: 8" in (tmp_path / "episode/metadata.yaml").read_text()
    assert len([*tmp_path.glob("episode/episode*.mcap")]) == 1
    with Reader(tmp_path / "episode") as bag:
        assert bag.message_count == 200
    expected = assemble(robot, messages, [t for t, queue in messages.items() for _ in queue])
    read = list(read_frames(tmp_path / "episode", robot, checked=False))
    assert [frame.image_stamps for frame in read] == [frame.image_stamps for frame in expected]
    with pytest.raises(SkillWeaveError, match="never rewritten"):
        write_bag(tmp_path / "episode", messages)


def test_an_interrupted_episode_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing_episode(tmp_path / "episode", {}):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stray", ["external", "wrist", "joint_states", "/"])
def test_one_stamp_in_the_future_costs_at_most_two_frames(robot, stray):
    assembler, stamps = FrameAssembler(robot), []
    for topic, time, message in demonstration(robot, seconds=1):
        if stray in topic and time == EPOCH + 0.5:
            message.header = BAG_MESSAGES.header(time + 3600)
        stamps += [frame.stamp for frame in assembler.add(topic, message, time)]
    later = [stamp for stamp in stamps if EPOCH + 0.55 < stamp < EPOCH + 2]
    assert len(stamps) >= 29 and len(later) == 14


@pytest.mark.parametrize("camera", ["external", "wrist"])
@pytest.mark.parametrize("error", [10, -10])
def test_the_camera_whose_clock_is_off_is_the_one_blamed(robot, camera, error):
    assembler = FrameAssembler(robot)
    for topic, time, message in demonstration(robot, seconds=0.5):
        message.header = BAG_MESSAGES.header(time + error * (camera in topic))
        assert not assembler.add(topic, message, time)
    assert assembler.slowest_stream == robot.cameras[camera]


@pytest.mark.parametrize(("masks_end_s", "blamed"), [(0.9, "/camera/"), (0.5, "/masks/")])
def test_masks_are_not_blamed_for_trailing_a_camera_that_stopped(robot, masks_end_s, blamed):
    assembler = FrameAssembler(robot, ["cup"])
    masks = {topic: mask_topic(camera, "cup") for camera, topic in robot.cameras.items()}
    for topic, time, message in demonstration(robot, seconds=1.2):
        if topic not in masks or time < EPOCH + 1:
            assembler.add(topic, message, time)
        if topic in masks and time < EPOCH + masks_end_s:
            assembler.add(masks[topic], message, time)
    assert blamed in assembler.slowest_stream


@pytest.mark.parametrize(
    ("slow", "advice", "others"),
    [
        ("joint_states", "rate of its driver", "/joint_states (hand)"),
        ("camera", "settings and light", "/camera/wrist/image_raw"),
        ("/", "computer's load", "every stream"),
    ],
)
def test_slow_streams_get_one_sentence_with_advice_that_fits(robot, slow, advice, others):
    watch = StreamWatch(robot)
    for topic, time, message in demonstration(robot, seconds=1):
        if slow not in topic or round(30 * (time - EPOCH)) % 2 == 0:
            watch.add(topic, message, time)
    (said,) = problems(watch.report())
    assert "runs at 15 Hz, not 30" in said and advice in said and said.endswith(f"for {others}.")
