"""The recorder's rules, on made-up streams and real files."""

import multiprocessing
import os
import resource
import signal
import time
from collections import namedtuple
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Reader

from recordings import EPOCH, picture, records, streams
from skillweave_collect.corrections import Corrections
from skillweave_collect.recorder import Recorder
from skillweave_core.bags import bag_notes
from skillweave_core.episode import BAG_MESSAGES, read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.identity import camera_topics
from skillweave_core.messages import decode_image
from skillweave_core.streams import problems
from skillweave_hw.gate import State


class Sitting:
    def __init__(self, project, root, robot=None, **options):
        self.robot, self.folder, self.elapsed = robot or project.robot, TaskFolder(root), 0
        subtasks = project.subtasks(["reach", "place"])
        self.recorder = Recorder(self.robot, subtasks, self.folder, **options)
        self.recorder.heed(State.ENABLED, "")
        self.run(2)

    @property
    def now(self):
        return EPOCH + self.elapsed

    def run(self, seconds, spoil=lambda messages: messages):
        for record in records(spoil(streams(self.robot, seconds, self.elapsed))):
            self.recorder.hear(record)
        self.elapsed += seconds
        self.recorder.supervise(self.now)

    def do(self, *steps):
        for step in steps:
            getattr(self.recorder, step)(self.now) if isinstance(step, str) else self.run(step)

    def numbers(self, shelf="episodes"):
        return [int(path.name[-5:]) for path in self.folder.episodes("reach", shelf)]

    def frames(self, path):
        return len(list(read_frames(path, self.robot)))


@pytest.fixture
def sitting(project, tmp_path):
    return Sitting(project, tmp_path)


def test_a_later_sitting_continues_the_count(sitting, project, tmp_path):
    sitting.do("start", 1, "save", 1, "start_or_save", 2, "start_or_save", "start", 1, "discard")
    assert [sitting.frames(path) for path in sitting.folder.episodes("reach")] == [30, 60]
    later = Sitting(project, tmp_path)
    later.do("start", 1, "save")
    assert later.numbers() == [0, 1, 3] and later.recorder.count == 3
    later.do("next_subtask", "start", 1, "save")
    assert bag_notes(later.folder.episode("place", 0))["modality"] == "teleop"


@pytest.mark.parametrize("is_raw", [False, True])
def test_large_pictures_are_stored_as_jpeg_unless_wanted_raw(project, tmp_path, is_raw):
    def enlarged(messages):
        for topic, received, message in messages:
            if topic == "/camera/wrist/image_raw":
                message = BAG_MESSAGES.image(message.header, large(decode_image(message)))
            yield topic, received, message

    def large(pixels):
        return cv2.resize(pixels, (480, 320))

    robot = project.robot.model_copy(update={"record_raw_pictures": is_raw})
    sitting = Sitting(project, tmp_path, robot)
    sitting.do("start")
    sitting.run(1, enlarged)
    sitting.do("save")
    (episode,) = sitting.folder.episodes("reach")
    with Reader(episode) as bag:
        assert ("/camera/wrist/image_raw/compressed" in bag.topics) != is_raw
    frames = list(read_frames(episode, robot))
    np.testing.assert_array_equal(frames[0].images["external"], picture(2))
    error = np.abs(frames[0].images["wrist"].astype(int) - large(picture(2))).mean()
    assert len(frames) == 30 and (error == 0 if is_raw else 0 < error < 4)
    # Or a topic map that comes later would make its masks and prompts stale.
    (tmp_path / "topics.yaml").write_text("cameras: {wrist: /another/bags/camera}")
    assert camera_topics(episode, robot) == robot.cameras


def test_a_key_cuts_a_running_take_and_the_next_one_begins_at_the_beginning(project, tmp_path):
    sitting = Sitting(project, tmp_path, successors={"reach": project.task.subtask("place")})
    sitting.do("start", "next_subtask", 1, "next_subtask", 2)
    with pytest.raises(SkillWeaveError, match="follows place"):
        sitting.do("next_subtask")
    sitting.do("save", "start", 1, "next_subtask", 1, "discard")
    (place,) = sitting.folder.episodes("place")
    assert [*map(sitting.frames, [*sitting.folder.episodes("reach"), place])] == [30, 30, 60]
    assert sitting.recorder.subtask.name == "reach"


@pytest.mark.parametrize(
    ("event", "arguments", "reason"),
    [
        ("follow_decision", ("reach", True, ""), None),
        ("follow_decision", ("reach", True, "It ended far away."), "far away"),
        ("follow_decision", ("reach", False, "It stalled."), "stalled"),
        ("follow_task", ("reach", True), "went wrong again"),
        ("follow_task", ("", False), "did not come to its end"),
    ],
)
def test_a_correction_is_saved_only_if_its_subtask_then_ends_well(
    project, tmp_path, event, arguments, reason
):
    sitting = Sitting(project, tmp_path, are_corrections=True)
    corrections = Corrections(sitting.recorder, project.task)
    for is_paused in (True, True, False):
        corrections.follow_task("reach", is_paused, sitting.now)
        sitting.run(1)
    getattr(corrections, event)(*arguments, sitting.now)
    assert sitting.numbers() == ([] if reason else [0])
    if reason:
        assert reason in sitting.recorder.message and sitting.numbers("excluded") == [0]


def test_discards_can_be_undone_and_a_second_tap_costs_nothing(sitting):
    sitting.do("start", 1, "save", "start", 1, "save", "discard")
    with pytest.raises(SkillWeaveError, match="Nothing to discard"):
        sitting.do("discard")
    sitting.do("start", 1, "redo", 3)
    assert not sitting.recorder.is_recording
    sitting.do(2, 1, "save")
    assert (sitting.numbers(), sitting.numbers("excluded")) == ([0, 3], [1, 2])
    sitting.do("undo", "undo")
    assert sitting.numbers() == [0, 1, 2, 3]
    with pytest.raises(SkillWeaveError, match="Nothing to undo"):
        sitting.do("undo")


def test_a_frozen_camera_is_reported_during_the_take_and_keeps_it_out(sitting, robot):
    def frozen(messages):
        for topic, received, message in messages:
            is_wrist = topic == robot.cameras["wrist"]
            yield (
                topic,
                received,
                replace(message, data=picture(0).ravel()) if is_wrist else message,
            )

    sitting.do("start", 1)
    assert not problems(sitting.recorder.health(sitting.now))
    sitting.run(1.5, frozen)
    assert "wrist/image_raw is frozen" in problems(sitting.recorder.health(sitting.now))[0]
    with pytest.raises(SkillWeaveError, match=r"kept, but out of training.*frozen"):
        sitting.do("save")
    assert (sitting.numbers(), sitting.numbers("excluded")) == ([], [0])
    with pytest.raises(SkillWeaveError, match=r"Not started.*frozen"):
        sitting.do("start")


def test_a_slow_camera_is_only_warned_of(sitting, robot):
    def halved(messages):
        wrist = [m for m in messages if m[0] == robot.cameras["wrist"]][::2]
        return [m for m in messages if not any(m is dropped for dropped in wrist)]

    sitting.do("start")
    sitting.run(2, halved)
    sitting.do("save")
    assert "runs at 15 Hz" in sitting.recorder.message and sitting.numbers() == [0]


def test_a_take_that_begins_without_a_camera_is_kept_out(sitting, robot):
    sitting.do("start")
    sitting.run(2, lambda messages: [m for m in messages if m[0] != robot.cameras["wrist"]])
    with pytest.raises(SkillWeaveError, match=r"wrist/image_raw is silent for 2"):
        sitting.do(1, "save")


def test_one_stamp_from_the_future_does_not_block_the_sitting(sitting, robot):
    topic, _, state = streams(robot, start=sitting.elapsed)[2]
    state.header.stamp.sec += 3600
    sitting.recorder.hear(*records([(topic, sitting.now, state)]))
    sitting.do(1, 2, 2, "start", 1, "save")
    assert sitting.numbers() == [0]


def test_a_stop_ends_the_take_and_blocks_the_next(sitting):
    sitting.do("start", 1)
    sitting.recorder.heed(State.STOPPED, "A collision.")
    sitting.do(0.2)
    (kept,) = sitting.folder.episodes("reach", "excluded")
    assert "A collision." in sitting.folder.reason_excluded(kept) and sitting.frames(kept) == 36
    with pytest.raises(SkillWeaveError, match="stopped, not enabled"):
        sitting.do("start")


def test_a_pedal_that_bounces_on_saving_starts_no_take(sitting):
    sitting.do("start_or_save", 1, "start_or_save", 0.1, "start_or_save")
    assert not sitting.recorder.is_recording and "Saved" in sitting.recorder.message


@pytest.mark.parametrize("steps", [(0.1,), ("save",)])
def test_a_take_during_which_the_scene_was_set_never_trains(sitting, steps):
    sitting.do("start", 1)
    for state in (State.SETTING_SCENE, State.ENABLED):  # between two looks of `supervise`
        sitting.recorder.heed(state, "")
    with sitting.recorder.telling_of_failure():
        sitting.do(*steps)
    assert (sitting.numbers(), sitting.numbers("excluded")) == ([], [0])
    assert "scene" in sitting.recorder.message


def test_a_take_in_which_the_joints_jump_is_kept_out(sitting):
    sitting.do("start", 1)

    def displaced(messages):
        for _, _, message in messages:
            if hasattr(message, "position"):
                message.position[0] += 1.5
        return messages

    sitting.run(1, displaced)
    with pytest.raises(SkillWeaveError, match=r"out of training.*joint1"):
        sitting.do("save")


def test_a_robot_without_hand_or_kinematics_is_recorded(project, gantry, tmp_path):
    sitting = Sitting(project, tmp_path, gantry)
    sitting.do("start", 1, "save")
    assert sitting.numbers() == [0] and sitting.frames(sitting.folder.episode("reach", 0)) >= 10


def test_a_nearly_full_disk_ends_the_take_while_it_can_be_closed(sitting, monkeypatch):
    sitting.do("start", 1)
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(10**6))
    sitting.do(1)
    assert "nearly full" in sitting.recorder.message
    assert sitting.frames(sitting.folder.episodes("reach", "excluded")[0]) == 60


def _be_killed(project, root):
    sitting = Sitting(project, root)
    sitting.do("start", 1, "save", "start", 3)
    time.sleep(1)
    sitting.do(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _run_out_of_room(project, root):
    sitting = Sitting(project, root)
    sitting.do("start", 1, "save", "start", 3)
    time.sleep(1)
    (file,) = root.glob("recording/reach/*/*.mcap")
    resource.setrlimit(resource.RLIMIT_FSIZE, (file.stat().st_size + 1000,) * 2)
    sitting.do(1)
    while sitting.recorder.is_recording:
        time.sleep(0.05)
        sitting.do(0.1)
    assert "Writing failed" in sitting.recorder.message and "is kept" in sitting.recorder.message


@pytest.mark.parametrize(("mishap", "status"), [(_be_killed, -9), (_run_out_of_room, 0)])
def test_a_mishap_costs_only_the_last_second_of_the_take(project, tmp_path, mishap, status):
    process = multiprocessing.get_context("spawn").Process(target=mishap, args=(project, tmp_path))
    process.start()
    process.join(60)
    assert process.exitcode == status

    with next(tmp_path.glob("recording/*/*/*.mcap")).open("ab") as file:
        file.write(b"\x06" + bytes(range(255)))  # as a power cut may leave it
    later = Sitting(project, tmp_path)
    (saved,), (recovered,) = (later.folder.episodes("reach", s) for s in ("episodes", "excluded"))
    assert later.frames(saved) == 30 and later.frames(recovered) >= 90
    assert "recovered" in later.recorder.message
    assert bag_notes(recovered) == {"modality": "teleop", "interrupted": "yes"}
    with Reader(recovered) as whole:
        assert whole.message_count >= 360
    later.do("start", 1, "save")
    assert later.numbers() == [0, 2]
