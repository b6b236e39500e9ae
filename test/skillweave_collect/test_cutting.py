import numpy as np
import pytest

from recordings import demonstration, write_bag
from skillweave_collect.cutting import cut_in_two
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.task_data import TaskData


@pytest.fixture
def data(project, tmp_path):
    """With a long demonstration of `reach`, which `place` follows. Somebody else recorded it."""
    reach, unscrew, place = project.task.subtasks
    task, folder = project.with_subtasks([reach, place, unscrew]).task, TaskFolder(tmp_path)
    folder.episode("reach", 0).parent.mkdir(parents=True)
    write_bag(folder.episode("reach", 0), demonstration(project.robot), storage="SQLITE3")
    return TaskData(task, project.robot, folder)


def test_the_parts_have_every_frame_and_the_whole_is_kept_out_of_training(data):
    whole = [*read_frames(episode := data.folder.episode("reach", 0), data.robot)]
    parts = cut_in_two(data, episode, 1.51)
    assert parts == [data.folder.episode("reach", 1), data.folder.episode("place", 0)]
    first, second = ([*read_frames(part, data.robot)] for part in parts)
    assert len(first) == 46
    for cut, frame in zip(first + second, whole, strict=True):
        np.testing.assert_array_equal(cut.images["wrist"], frame.images["wrist"])
        np.testing.assert_allclose(cut.commands, frame.commands, atol=1e-6)
    assert "cut into reach and place" in data.folder.reason_excluded(episode)
    assert len([*read_frames(data.folder.find("reach/episode_00000"), data.robot)]) == len(whole)
    with pytest.raises(SkillWeaveError, match="with the modality teleop"):
        cut_in_two(data, parts[1], 1)


@pytest.mark.parametrize("seconds", [-1, 0, 0.2, 3.9, 99])
def test_a_cut_that_leaves_too_little_changes_nothing(data, seconds):
    before = sorted(data.folder.root.rglob("*"))
    with pytest.raises(SkillWeaveError, match=r"Nothing was cut.*too short"):
        cut_in_two(data, data.folder.episode("reach", 0), seconds)
    assert sorted(data.folder.root.rglob("*")) == before
