"""The LeRobot data set's files. LeRobot itself needs an environment of its own."""

import json
from pathlib import Path

import av
import numpy as np
import pandas
import pytest

import small_disk
from made_up_task import made_up_task, steps
from recordings import angles, streams, write_bag
from skillweave_collect.lerobot import export as exporting
from skillweave_collect.steps import write_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder


def test_every_tick_has_a_row_and_a_picture_even_across_a_gap(skillweave, robot, tmp_path):
    folder, messages = TaskFolder(tmp_path / "nut"), streams(robot, 2)
    write_bag(folder.episode("reach", 0), streams(robot, 1))
    write_bag(folder.episode("place", 0), messages[:40] + messages[60:])
    command = ("export", "lerobot", "nut", root := tmp_path / "out", "--data", tmp_path)
    skillweave(*command)

    info = json.loads((root / "meta/info.json").read_text())
    assert (info["total_frames"], info["fps"]) == (90, 30)
    assert list(pandas.read_parquet(root / "meta/tasks.parquet").index) == ["reach", "place"]
    place = {"chunk_index": 0, "file_index": 1}
    rows = pandas.read_parquet(root / info["data_path"].format(**place))
    assert list(rows["index"]) == list(range(30, 90)) and set(rows["task_index"]) == {1}
    np.testing.assert_allclose(rows["observation.state"][30], angles(robot, 1), atol=1e-5)
    np.testing.assert_allclose(rows["action"][30], angles(robot, 1 + 1 / 30 + 0.05), atol=1e-5)
    video = root / info["video_path"].format(video_key="observation.images.wrist", **place)
    with av.open(video) as container:
        times = [frame.time for frame in container.decode(video=0)]
    np.testing.assert_allclose(times, rows["timestamp"], atol=1e-4)
    assert "Name a new folder" in skillweave(*command, succeeds=False).stderr

    episodes = pandas.read_parquet(root / "meta/episodes/chunk-000/file-000.parquet")
    assert [count[0] for count in episodes["stats/action/count"]] == [30, 60]
    np.testing.assert_allclose(
        episodes["stats/observation.state/max"][0], angles(robot, 29 / 30), atol=1e-5
    )
    assert episodes["stats/index/min"][1] == [30]
    stats = json.loads((root / "meta/stats.json").read_text())
    assert set(stats) == set(info["features"])
    assert np.shape(stats["observation.images.wrist"]["mean"]) == (3, 1, 1)


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Exports one episode, and does something else meanwhile."""
    data = made_up_task(tmp_path)
    write_episode(data, "push", steps(4))

    def run(destination, meanwhile=lambda: None):
        def interleaved(work, jobs, *_, **__):
            done = [*map(work, jobs)]
            meanwhile()
            return done

        monkeypatch.setattr(exporting, "in_parallel", interleaved)
        exporting.export_lerobot(data, data.subtasks(None), destination)
        assert len(list(destination.glob("videos/*/*/*.mp4"))) == 2
        return sorted(path.name for path in destination.iterdir())

    return run


def test_a_second_export_to_one_folder_is_refused_and_the_first_is_whole(export, tmp_path):
    def second():
        with pytest.raises(SkillWeaveError, match="Another command is writing"):
            export(tmp_path / "out")

    assert export(tmp_path / "out", second) == ["data", "meta", "videos"]


def test_a_file_saved_meanwhile_is_kept(export, tmp_path):
    assert "notes.txt" in export(tmp_path / "out", (tmp_path / "out/notes.txt").touch)
    with pytest.raises(SkillWeaveError, match="already holds meta"):
        export(tmp_path / "other", (tmp_path / "other/meta").touch)
    assert [path.name for path in (tmp_path / "other").iterdir()] == ["meta"]


def test_a_link_stays_a_link(export, tmp_path):
    (tmp_path / "disk/lost+found").mkdir(parents=True)
    (tmp_path / "out").symlink_to(tmp_path / "disk")
    export(tmp_path / "out")
    assert (tmp_path / "out").is_symlink() and (tmp_path / "disk/meta/info.json").exists()


def test_a_mount_point_and_a_full_disk(isolated, tmp_path):
    isolated(Path(small_disk.__file__), tmp_path)
