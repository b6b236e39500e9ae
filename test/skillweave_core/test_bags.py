"""Bags from other tools give the frames of a clean one, or an error that names the cause."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import mcap.writer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import CompressionFormat, CompressionMode

from recordings import EPOCH, angles, picture, records, streams, write_bag
from skillweave.project import load_preset
from skillweave_collect.inspection import inspect
from skillweave_core.bags import open_bag
from skillweave_core.episode import BAG_MESSAGES, TYPES, read_frames
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.identity import camera_topics, episode_identity
from skillweave_core.messages import COMPRESSED_IMAGE, decode_image
from skillweave_policy.canvas import Canvas
from skillweave_policy.training.dataset import DatasetSource


def assert_clean(path, robot, count=30, lead=0.05):
    frames = list(read_frames(path, robot))
    assert len(frames) == (count or len(frames)) > 0
    for time, frame in zip(np.arange(len(frames)) / 30, frames, strict=True):
        assert frame.stamp - EPOCH == pytest.approx(time, abs=1e-5)
        np.testing.assert_allclose(frame.joints, angles(robot, time), atol=1e-5)
        np.testing.assert_allclose(frame.commands, angles(robot, time + lead), atol=1e-5)
        assert all(np.array_equal(image, picture(time)) for image in frame.images.values())
    return frames


def write_mcap(path, messages, **options):
    """By the MCAP library's own writer, as a bare file."""
    with path.open("wb") as file:
        writer, channels = mcap.writer.Writer(file, chunk_size=4000, **options), {}
        writer.start("ros2")
        for topic, kind, time, data in records(messages):
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], round(time * 1e9), bytes(data), round(time * 1e9))
        writer.finish()
    return path


def write_humble(path, messages):
    """The tables of Humble, which has no message definitions."""
    numbers = {record.topic: (record.topic, record.kind) for record in records(messages)}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format,
                offered_qos_profiles);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
            CREATE INDEX timestamp_idx ON messages (timestamp ASC);
        """)
        database.executemany("INSERT INTO topics VALUES (NULL, ?, ?, 'cdr', '')", numbers.values())
        for topic, _, time, data in records(messages):
            row = list(numbers).index(topic) + 1, round(time * 1e9), data
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
    return path


def write_own(path, messages, **notes):
    with writing_episode(path, {"modality": "teleop", **notes}) as episode:
        for message in messages:
            episode.write_message(*message)
    return path


def write_any(path, messages):
    return (write_mcap if path.suffix == ".mcap" else write_humble)(path, messages)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("mode", ["NONE", "FILE", "MESSAGE"])
def test_every_storage_and_compression_reads_with_or_without_metadata(
    robot, tmp_path, storage, mode
):
    compression = CompressionMode[mode], CompressionFormat.ZSTD
    bag = write_bag(tmp_path / "bag", streams(robot), storage, compression)
    bag = bag.rename(tmp_path / "50% #1?")
    assert_clean(bag, robot)
    (bag / "metadata.yaml").write_bytes(b"")
    assert_clean(bag, robot)
    (bag / "metadata.yaml").unlink()
    assert_clean(next(bag.iterdir()), robot)


@pytest.mark.parametrize("suffix", ["mcap", "db3"])
def test_a_split_bag_is_read_in_the_order_of_its_numbers(robot, tmp_path, suffix):
    messages = streams(robot)
    for part, start in enumerate(range(0, len(messages), 10)):
        write_any(tmp_path / f"bag_{part}.{suffix}", messages[start : start + 10])
    assert_clean(tmp_path, robot)


@pytest.mark.parametrize(
    "options", [{"use_chunking": False}, {"compression": mcap.writer.CompressionType.LZ4}]
)
def test_other_kinds_of_mcap_read(robot, tmp_path, options):
    assert_clean(write_mcap(tmp_path / "bag.mcap", streams(robot), **options), robot)


@pytest.mark.parametrize("suffix", ["mcap", "db3"])
@given(share=st.floats(0.3, 0.99))
def test_a_cut_off_file_gives_the_frames_before_the_cut(robot, tmp_path_factory, suffix, share):
    path = write_any(tmp_path_factory.mktemp("cut") / f"bag.{suffix}", streams(robot))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert len(assert_clean(path, robot, count=None)) >= 30 * share - 7
    with open_bag(path) as bag:
        assert bag.is_cut_off


def test_a_database_whose_recorder_was_killed_counts_as_cut_off(robot, tmp_path):
    path = write_humble(tmp_path / "bag.db3", streams(robot))
    for count, is_cut_off in ((0, True), (122, False)):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS metadata(id INTEGER PRIMARY KEY, metadata)"
            )
            text = f"version: 8\nmessage_count: {count}\nfiles:\n  - message_count: 0\n"
            database.execute("INSERT INTO metadata VALUES (NULL, ?)", [text])
        with open_bag(path) as bag:
            assert bag.is_cut_off == is_cut_off


def test_the_copy_that_playing_a_compressed_bag_unpacks_changes_nothing(robot, tmp_path):
    compression = CompressionMode.FILE, CompressionFormat.ZSTD
    bag = write_bag(tmp_path / "bag", streams(robot), "MCAP", compression)
    identity = episode_identity(bag)
    next(bag.glob("*.zstd")).with_suffix("").write_bytes(b"unfinished")
    assert episode_identity(bag) == identity
    assert_clean(bag, robot)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_compressed_mosaic_keeps_its_colour(dtype):
    mosaic = np.zeros((8, 8), dtype)
    mosaic[::2, ::2] = np.iinfo(dtype).max
    form = f"bayer_rggb{np.iinfo(dtype).bits}; png compressed "
    data = cv2.imencode(".png", mosaic)[1]
    message = TYPES.types[COMPRESSED_IMAGE](BAG_MESSAGES.header(0), form, data)
    assert (decode_image(message) == (255, 0, 0)).all()


@pytest.mark.parametrize("suffix", ["mcap", "db3"])
@given(seed=st.integers(0, 2**31))
def test_damage_never_gives_any_other_error(robot, tmp_path_factory, suffix, seed):
    path = write_any(tmp_path_factory.mktemp("damaged") / f"bag.{suffix}", streams(robot, 0.2))
    rng, data = np.random.default_rng(seed), np.fromfile(path, np.uint8)
    data[rng.integers(len(data), size=20)] = rng.integers(256, size=20)
    data[: rng.choice([len(data), rng.integers(len(data))])].tofile(path)
    try:
        assert len(list(read_frames(path, robot))) <= 6
    except SkillWeaveError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(("camera_hz", "joint_hz"), [(60, 30), (30, 10), (30, 250)])
def test_streams_at_other_rates_give_the_same_frames(robot, tmp_path, camera_hz, joint_hz):
    messages = streams(robot, camera_hz=camera_hz, joint_hz=joint_hz)
    assert_clean(write_bag(tmp_path / "bag", messages), robot)


def in_another_lab(robot):
    """Other topics, PNG, numbered fingers in scattered messages, and no stamps on commands."""
    rng = np.random.default_rng(0)
    names = np.array([*robot.arm.names, *map(str, range(16))])
    for topic, time, message in streams(robot):
        if topic in robot.cameras.values():
            png = cv2.imencode(".png", decode_image(message)[..., ::-1])[1]
            packed = TYPES.types[COMPRESSED_IMAGE](message.header, "rgb8; png compressed bgr8", png)
            yield f"/lab{topic}", time, packed
            continue
        position = message.position + robot.per_joint(arm=0, hand=3.14)
        for part, joints in enumerate(np.array_split(rng.permutation(23), 5)):
            stamp = time if topic == robot.topics.joint_states else 0
            state = BAG_MESSAGES.joint_state(stamp, list(names[joints]), position[joints])
            yield f"/lab{topic}{part % 2}", time, state


def topic_map(robot, commands="[/lab/joint_commands0, /lab/joint_commands1]"):
    return f"""
        cameras: {json.dumps({name: f"/lab{topic}" for name, topic in robot.cameras.items()})}
        joint_states: [/lab/joint_states0, /lab/joint_states1]
        joint_commands: {commands}
        hand_zero: 3.14
        joints: {json.dumps({name: number for number, name in enumerate(robot.hand.names)})}
    """


def test_a_topic_map_serves_foreign_bags_and_leaves_others_alone(robot, tmp_path):
    foreign = write_bag(tmp_path / "foreign", in_another_lab(robot))
    with pytest.raises(SkillWeaveError, match=r"lacks the topic /camera/external.*topics\.yaml"):
        assert_clean(foreign, robot)
    (tmp_path / "topics.yaml").write_text(topic_map(robot))
    assert_clean(foreign, robot)
    assert_clean(write_own(tmp_path / "own", streams(robot)), robot)
    swapped = topic_map(robot).replace("/external", "/a").replace("/wrist", "/external")
    (tmp_path / "topics.yaml").write_text(swapped.replace("/a/", "/wrist/"))
    assert camera_topics(foreign, robot)["wrist"] == "/lab/camera/external/image_raw"
    assert camera_topics(tmp_path / "own", robot) == robot.cameras
    (tmp_path / "topics.yaml").write_text(topic_map(robot).replace("3.14", "0"))
    with pytest.raises(SkillWeaveError, match=r"if_mcp at 3\.\d\d, out of its range"):
        assert_clean(foreign, robot)
    (tmp_path / "topics.yaml").write_text(topic_map(robot, commands="Measured"))
    assert_clean(foreign, robot, lead=0)
    (tmp_path / "topics.yaml").write_text(topic_map(robot).replace('"th_ipl": 15', '"th_ipl": 16'))
    with pytest.raises(SkillWeaveError, match="lacks th_ipl"):
        assert_clean(foreign, robot)


def spoil(robot, how):
    for topic, time, message in streams(robot, 2):
        if topic != robot.cameras["wrist"]:
            yield topic, time, message
        elif how == "skewed":
            yield topic, time, replace(message, header=BAG_MESSAGES.header(time - 0.5))
        elif how == "has a bad image":
            yield topic, time, replace(message, encoding="8UC3")
        elif how == "frozen":
            yield topic, time, replace(message, data=picture(0).ravel())
        elif (how == "silent" and not 0.5 < time - EPOCH < 1.5) or (
            how == "runs at 5 Hz" and round(30 * (time - EPOCH)) % 6 == 0
        ):
            yield topic, time, message


@pytest.mark.parametrize("how", ["skewed", "frozen", "silent", "runs at 5 Hz", "has a bad image"])
def test_a_stream_that_would_spoil_training_is_named(robot, tmp_path, how):
    bag = write_bag(tmp_path / "bag", spoil(robot, how))
    with pytest.raises(SkillWeaveError, match=f"/camera/wrist/image_raw (is )?{how}|bag: .*8UC3"):
        list(read_frames(bag, robot))
    report = inspect(bag, robot, None)
    assert not report["usable"] and how in report["problems"][0]


def test_commands_that_end_while_the_robot_moves_on_are_named(robot, tmp_path):
    messages = [m for m in streams(robot, 3) if "command" not in m[0] or m[1] < EPOCH + 1]
    with pytest.raises(SkillWeaveError, match=r"commands \(arm\) is silent for 2.0\d s while"):
        list(read_frames(write_bag(tmp_path / "bag", messages), robot))


def encoded(rgb, encoding):
    """(rows, bytes), written out from the definitions of the encodings."""
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    y = 16 + (65.481 * red + 128.553 * green + 24.966 * blue) / 255
    u = 128 + (-37.797 * red - 74.203 * green + 112 * blue) / 255
    v = 128 + (112 * red - 93.786 * green - 18.214 * blue) / 255
    planes = {"r": red, "g": green, "b": blue, "a": 255 + 0 * red}
    name = encoding.removeprefix("bayer_").rstrip("168")
    if encoding.startswith("bayer"):
        pixels = np.zeros_like(red)
        for index, colour in enumerate(name):
            pixels[index // 2 :: 2, index % 2 :: 2] = planes[colour][::2, ::2]
    elif encoding in ("nv12", "nv21"):
        colours = np.stack([u, v] if encoding == "nv12" else [v, u], axis=-1)[::2, ::2]
        pixels = np.vstack([y, colours.reshape(len(colours), -1)])
    elif encoding in ("yuv422", "yuv422_yuy2"):
        pairs = [u, y, v, y] if encoding == "yuv422" else [y, u, y, v]
        pixels = np.stack(pairs, axis=-1)[:, ::2]
    else:
        pixels = np.stack([planes[colour] for colour in name], axis=-1)
    pixels = (256 * pixels + 128).astype(">u2") if "16" in encoding else pixels.round().astype("u1")
    return pixels.reshape(len(pixels), -1).view(np.uint8)


@pytest.mark.parametrize(
    "encoding",
    [
        *("rgb8", "bgr8", "rgba8", "bgra8", "bgr16", "yuv422", "yuv422_yuy2", "nv12", "nv21"),
        *("bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8", "bayer_rggb16"),
    ],
)
def test_padded_images_of_any_encoding_keep_their_colours(encoding):
    rgb = np.full((6, 8, 3), (200, 110, 30), np.uint8)
    rows = np.pad(encoded(rgb, encoding), ((0, 0), (0, 6)))
    message = BAG_MESSAGES.image(BAG_MESSAGES.header(0), rgb)
    message = replace(
        message, encoding=encoding, step=rows.shape[1], data=rows.ravel(), is_bigendian=1
    )
    np.testing.assert_allclose(decode_image(message).astype(int), rgb, atol=2)


def test_colours_in_no_stated_order_are_refused():
    message = replace(BAG_MESSAGES.image(BAG_MESSAGES.header(0), picture(0)), encoding="8UC3")
    with pytest.raises(SkillWeaveError, match="order of the colours"):
        decode_image(message)


def test_a_cut_off_episode_trains_on_true_labels_only(robot, tmp_path):
    folder, timing = TaskFolder(tmp_path), load_preset("cpu").timing
    whole = write_bag(folder.episode("reach", 0), streams(robot, 6))
    cut = write_mcap(whole.with_name("killed.mcap"), streams(robot, 6))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    data = DatasetSource(folder, "reach", robot, [], Canvas(16, 16), timing).load()
    second = np.flatnonzero(data.position == 0)[1]
    rows = len(data) - second
    assert 45 < rows < 75 and data.remaining_s[second:].min() >= 2
    for column in (data.images, data.joints, data.future):
        np.testing.assert_array_equal(column[second:], column[:rows])


def test_rests_at_either_end_are_neither_a_frozen_camera_nor_training_data(robot, tmp_path):
    folder, timing = TaskFolder(tmp_path), load_preset("cpu").timing
    for index, rest in enumerate([1, 3]):
        messages = streams(robot, 2 * rest + 2)
        for topic, time, message in messages:
            moment = 2 + np.clip(time - EPOCH - rest, 0, 2)
            if topic in robot.cameras.values():
                message.data = picture(moment).ravel()
            else:
                message.position = angles(robot, moment)
        # Commands come only while somebody drives, or nearly so.
        driven = [
            m for m in messages if "command" not in m[0] or abs(m[1] - EPOCH - rest - 1) < 1.5
        ]
        write_bag(folder.episode("reach", index), driven)
    data = DatasetSource(folder, "reach", robot, [], Canvas(16, 16), timing).load()
    assert data.remaining_s[data.position == 0] == pytest.approx([2.45] * 2, abs=0.1)


def test_a_correction_teaches_no_waiting_and_no_start_state(robot, tmp_path):
    folder, messages = TaskFolder(tmp_path), streams(robot, 8)
    for topic, time, message in messages:
        if topic not in robot.cameras.values():
            driven = np.interp(time - EPOCH, [2, 3, 6, 8], [0, 1, 1, 3])
            message.position = angles(robot, driven)
    for index in range(2):
        write_own(folder.episode("reach", index), messages, correction="yes")
    data = DatasetSource(
        folder, "reach", robot, [], Canvas(16, 16), load_preset("cpu").timing
    ).load()
    assert data.remaining_s[0] == pytest.approx(3.2, abs=0.2) and not data.is_start.any()
    assert np.ptp(data.future[data.remaining_s > 0.5], axis=1).max(axis=1).min() > 0.03


def test_inspect_reads_any_bag_and_finds_a_data_sets_outliers(skillweave, robot, tmp_path):
    chatter = [
        ("/chatter", EPOCH + i / 2, TYPES.types["std_msgs/msg/String"]("hi")) for i in range(5)
    ]
    report = json.loads(skillweave("inspect", write_bag(tmp_path / "b", chatter), "--json").stdout)
    topic = {"type": "std_msgs/msg/String", "count": 5, "rate_hz": 2, "longest_gap_s": 0.5}
    assert report["topics"] == {"/chatter": pytest.approx(topic)}

    folder = TaskFolder(tmp_path / "data" / "nut")
    for index, (seconds, start) in enumerate(
        [(1, 0), (1.1, 0), (0.9, 0), (1, 0.1), (3, 0), (1, 3)]
    ):
        write_bag(folder.episode("reach", index), streams(robot, seconds, start))
    folder.episode("reach", 6).with_suffix(".mcap").write_text("not a bag")
    shutil.copytree(
        folder.episode("reach", 0), folder.on_shelf(folder.episode("reach", 7), "excluded")
    )
    text = skillweave("inspect", tmp_path / "data").stdout
    assert "It lasts 3.0 s, not 1.0" in text and "Its start is unusual in joint1" in text
    assert text.endswith("Episodes: 7, unfit: 1, outliers: 2\n")
    assert "does not exist" in skillweave("inspect", tmp_path / "none", succeeds=False).stderr
