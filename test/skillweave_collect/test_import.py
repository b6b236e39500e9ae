"""LeRobot data sets, imported."""

import json
import os
import shutil

import numpy as np
import pytest

from lerobot_sets import FRAMES, colour, state, write_set
from recordings import streams, write_bag
from skillweave.project import Project, load_preset
from skillweave_collect.lerobot import importer
from skillweave_collect.lerobot.export import export_lerobot
from skillweave_collect.lerobot.format import Feature
from skillweave_collect.lerobot.importer import ImportOptions, import_lerobot
from skillweave_collect.lerobot.naming import names_for, object_in
from skillweave_collect.lerobot.units import Unit
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError

ARM_FIRST = [1, 2, 0]


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setattr(importer, "in_parallel", lambda work, jobs, *_, **__: [*map(work, jobs)])


def imported(root, **options):
    report = import_lerobot(root, "mine", root.parent / "data", ImportOptions(**options))
    return Project.open(str(report.task_file), root.parent / "data"), report


def vectors(project, episode):
    frames = list(read_frames(episode, project.robot))
    return np.array([[frame.joints, frame.commands] for frame in frames]).swapaxes(0, 1)


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
# AV1's encoder takes real-time priority while it works, and so must not run beside a graph.
@pytest.mark.parametrize(
    "pictures", [pytest.param("av1", marks=pytest.mark.realtime), "h264", "image"]
)
def test_each_row_keeps_its_picture_and_its_joints(tmp_path, version, pictures):
    project, _ = imported(write_set(tmp_path / "set", version, pictures))
    robot, (subtask,) = project.robot, project.task.subtasks
    assert (robot.arm.names, robot.hand.names) == (["pan.pos", "lift.pos"], ["gripper.pos"])
    assert (robot.rate_hz, robot.has_kinematics, subtask.objects) == (10, False, ("red_block",))
    np.testing.assert_allclose(robot.home, state(1)[0, ARM_FIRST])
    assert load_preset(str(project.folder.preset_file)).model.hand_offsets
    assert robot.arm.max_speed == 1.0 and len(project.episodes()) == 3
    for index, episode in enumerate(project.episodes()):
        shown = [frame.images["top"].mean(axis=(0, 1)) for frame in read_frames(episode, robot)]
        np.testing.assert_allclose(shown, [colour(index, at) for at in range(FRAMES)], atol=8)
        joints, commands = vectors(project, episode)
        np.testing.assert_allclose(joints, state(index)[:-1, ARM_FIRST], atol=1e-6)
        # Each action is the next row's state, and comes into force one tick later.
        np.testing.assert_allclose(commands[1:], joints[1:], atol=1e-6)
        assert (robot.ranges[0] < commands).all() and (commands < robot.ranges[1]).all()


def test_damaged_episodes_are_named_and_come_in_once_mended(tmp_path):
    root = write_set(tmp_path / "set", "v2.1", "h264", episodes=5)
    whole = shutil.copytree(root, tmp_path / "whole")
    videos, tables = sorted(root.glob("videos/*/*/*")), sorted(root.glob("data/*/*"))
    videos[0].unlink()
    videos[1].write_bytes(videos[1].read_bytes()[:900])
    tables[2].write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    tables[3].write_bytes(tables[3].read_bytes()[:-50])
    project, report = imported(root)
    assert [path.name for path in project.episodes()] == ["episode_00004"]
    causes = ["mp4 is missing", "mp4 cannot be read", "git lfs pull", "parquet cannot be read"]
    for index, cause in enumerate(causes):
        assert any(f"episode {index}:" in line and cause in line for line in report.lines())

    project.folder.exclude(project.episodes()[0], "Fumbled.")
    project.task_file.write_text(project.task_file.read_text().replace(": red_block", ": brick"))
    project, report = imported(whole)
    assert (report.written, report.present, report.skipped) == (4, 1, {})
    assert len(project.episodes()) == 4 and project.task.objects == ["brick"]
    with pytest.raises(SkillWeaveError, match="other episodes"):
        imported(write_set(tmp_path / "other", scale=0.9))


@pytest.mark.parametrize(
    ("scale", "options", "factors", "note"),
    [
        ([100, 180 / np.pi, 180 / np.pi], {}, 1, "arm's positions are read as degrees"),
        (100, {"arm_unit": Unit.PERCENT}, 1, "hand's positions are read as percent"),
        ([0.05, 1, 1], {}, [1, 1, 0.05], "hand's positions are read as metres"),
        (1000, {"arm_unit": Unit.MILLIMETRES, "hand_unit": Unit.COUNTS}, 1, "millimetres"),
    ],
)
def test_other_units_are_converted_aloud(tmp_path, scale, options, factors, note):
    project, report = imported(write_set(tmp_path / "set", scale=scale), **options)
    joints, _ = vectors(project, project.episodes()[0])
    np.testing.assert_allclose(joints, state(0)[:-1, ARM_FIRST] * factors, atol=1e-6)
    assert note in " ".join(report.lines()) and note in project.robot_file.read_text()
    assert any(j.type == "prismatic" for j in project.robot.joints) == ("metres" in note)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"scale": 1000}, "unit is unclear"),
        ({"scale": [100, 1, 1], "names": None}, "joint1 reaches 82.* --hand"),
        ({"action": lambda path: np.diff(path, axis=0)}, "pan.pos does not follow action"),
        ({"action": lambda path: path[1:, :2], "action_names": ["x", "y"]}, "do not match"),
        ({"version": "v1.6"}, "format v1.6"),
    ],
)
def test_numbers_of_unclear_meaning_are_refused(tmp_path, changes, words):
    with pytest.raises(SkillWeaveError, match=words):
        imported(write_set(tmp_path / "set", **changes))
    assert not (tmp_path / "data").exists()


def test_an_action_unlike_the_state_gives_way_to_the_measured_motion(tmp_path):
    root = write_set(tmp_path / "set", names=None, action=lambda path: np.diff(path, axis=0))
    project, _ = imported(root, action="measured", hand=["joint1"])
    assert project.robot.joint_names == ["joint2", "joint3", "joint1"]
    np.testing.assert_allclose(
        vectors(project, project.episodes()[0]), [state(0)[:-1, ARM_FIRST]] * 2, atol=1e-6
    )


def test_actions_are_matched_to_joints_by_name(tmp_path):
    changes = {"action": lambda path: path[1:, [2, 1]], "action_names": ["lift.pos", "pan.pos"]}
    project, _ = imported(write_set(tmp_path / "set", **changes))
    assert project.robot.joint_names == ["pan.pos", "lift.pos"]
    _, commands = vectors(project, project.episodes()[0])
    np.testing.assert_allclose(commands[1:], state(0)[1:-1, 1:], atol=1e-6)


def test_each_task_becomes_a_subtask_also_within_an_episode(tmp_path):
    tasks = [["Open a jar"] * 3 + ["打开"] * 5, ["open: a jar!"] * FRAMES]
    root = write_set(tmp_path / "set", episodes=2, tasks=tasks)
    project, _ = imported(root)
    assert [s.name for s in project.task.subtasks] == ["open_a_jar", "task", "open_a_jar_2"]
    second = list(read_frames(project.folder.episode("task", 0), project.robot))
    assert len(second) == 5
    np.testing.assert_allclose(second[0].images["top"][0, 0], colour(0, 3), atol=3)
    shutil.rmtree(project.folder.root)
    project, _ = imported(root, subtask="open", objects=["jar", "lid"])
    assert [(s.name, s.objects) for s in project.task.subtasks] == [("open", ("jar", "lid"))]


def test_other_peoples_names():
    texts = ["cam_high", "left-wrist.RGB", "0", "../..", "Café", "cam high", "x" * 99]
    expected = ["cam_high", "left_wrist_rgb", "camera_0", "camera", "cafe", "cam_high_2", "x" * 48]
    assert names_for(texts, "camera") == expected
    assert object_in("Pick up the yellow bottle on the table.") == "yellow_bottle"
    for names in (["a", "b"], [["a", "b"]], {"motors": ["a", "b"]}, {"b": 1, "a": 0}):
        assert Feature(dtype="float32", shape=[2], names=names).element_names == ["a", "b"]
    assert Feature(dtype="float32", shape=[2], names=["state"]).element_names is None


def test_our_export_comes_back_the_same_through_latin1_folders(tmp_path):
    tmp_path /= os.fsdecode(b"caf\xe9")
    nut = Project.open("nut", tmp_path)
    write_bag(episode := nut.folder.episode("unscrew", 0), streams(nut.robot, 0.5))
    export_lerobot(nut, nut.subtasks(["unscrew"]), tmp_path / "set")
    project, _ = imported(tmp_path / "set")
    assert (project.robot.arm.names, project.robot.hand.names) == (
        nut.robot.arm.names,
        nut.robot.hand.names,
    )
    (subtask,) = project.task.subtasks
    assert (subtask.name, subtask.modality, subtask.objects) == ("unscrew", "kinesthetic", ("nut",))
    np.testing.assert_allclose(
        vectors(project, project.episodes()[0]), vectors(nut, episode), atol=1e-6
    )


def test_import_and_inspect_on_the_command_line(skillweave, tmp_path):
    root, data = write_set(tmp_path / "set", episodes=4), tmp_path / "data"
    skillweave("import", "lerobot", root, "--name", "mine", "--episodes", "0-1,3", "--data", data)
    report = json.loads(skillweave("inspect", data / "mine", "--json").stdout)
    found = [(row["path"][-1], row["usable"], row["problems"]) for row in report["episodes"]]
    assert found == [(index, True, []) for index in "013"]
