"""The LeRobot data set's files. LeRobot itself needs an environment of its own."""

import json

import av
import numpy as np
import pandas

from recordings import angles, streams, write_bag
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
