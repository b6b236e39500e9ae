import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import Reader

from skillweave_core.episode import BAG_MESSAGES, read_frames
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import FrameAssembler
from skillweave_core.masks import EpisodeMasks, write_masks
from skillweave_core.messages import seconds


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
    assert (tmp_path / "episode/episode.mcap").exists()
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


@given(st.integers(1, 20), st.integers(1, 20))
def test_masks_of_any_size_read_back(tmp_path_factory, height, width):
    path = tmp_path_factory.mktemp("masks") / "episode.npz"
    masks = np.random.default_rng(width).integers(0, 2, (3, 2, height, width), np.uint8) * 255
    write_masks(path, "bag", ["nut", "cup"], [("wrist", 1e9 + i / 30, masks[i]) for i in range(3)])
    np.testing.assert_array_equal(EpisodeMasks(path).at("wrist", 1e9 + 2 / 30, "cup"), masks[2, 1])
    with pytest.raises(SkillWeaveError, match="skillweave label"):
        EpisodeMasks(path).at("wrist", 1e9 + 0.05, "cup")
