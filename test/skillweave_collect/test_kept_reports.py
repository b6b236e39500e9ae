"""Inspecting a task's episodes a second time."""

import shutil

from made_up_task import made_up_task, steps
from skillweave import write_episode
from skillweave_collect import inspection
from skillweave_collect.inspection import inspect


def test_an_episode_is_read_again_only_if_it_or_its_robot_has_changed(tmp_path, monkeypatch):
    data, read, open_bag = made_up_task(tmp_path), [], inspection.open_bag
    monkeypatch.setattr(inspection, "open_bag", lambda path: (read.append(path), open_bag(path))[1])
    episodes = [write_episode(data, "push", steps(count)) for count in (12, 12, 12, 12, 12, 4)]
    first = inspect(data.folder.root, data.robot, None)
    assert "It lasts" in str(first["episodes"][-1]["outliers"])
    assert inspect(data.folder.root, data.robot, None) == first and read == episodes

    storage = next(episodes[1].glob("*.mcap"))
    storage.write_bytes(storage.read_bytes()[:100])
    assert not inspect(data.folder.root, data.robot, None)["episodes"][1]["usable"]
    assert read[6:] == [episodes[1]]
    faster = data.robot.model_copy(update={"rate_hz": 20.0})
    assert "not 20" in str(inspect(data.folder.root, faster, None)["episodes"][0]["problems"])

    shutil.rmtree(data.folder.cache)
    data.folder.cache.touch()  # as good as read-only, even for root
    assert inspect(data.folder.root, data.robot, None)["episodes"][0]["usable"]
