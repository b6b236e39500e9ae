"""A rollout's bag, and what is read from it. test_run.py and test_graph.py record real ones."""

import json
import shutil
from collections import namedtuple
from itertools import chain

import numpy as np
import pytest

from made_up_rollout import NAMES, record, rollout
from recordings import EPOCH, angles
from skillweave import SkillWeaveError, load_task
from skillweave.report.recorded import RecordedRollout, frames_of, report_bag
from skillweave.trials.adoption import adopt
from skillweave.trials.learning import learn_from_verdicts
from skillweave.trials.series import Series
from skillweave_core.bags import open_bag
from skillweave_core.episode import read_frames
from skillweave_policy.monitors import Moment
from skillweave_policy.monitors.panel import Panel
from skillweave_policy.outcomes import Code
from skillweave_policy.skills import load_skills
from skillweave_policy.training_runs import skill_digests


@pytest.fixture
def task(tmp_path):
    return load_task("nut", tmp_path)


def times_in(path):
    with open_bag(path) as bag:
        return np.array([record.received - EPOCH for record in bag.records()]), bag.is_cut_off


def test_it_stops_growing_in_a_long_pause_and_goes_on_after(task, tmp_path, monkeypatch):
    monkeypatch.setattr("skillweave.graph.rollout_bag.LONGEST_PAUSE_S", 1)
    bag = record(tmp_path / "bag", task.robot, rollout(task.robot, paused=(1, 5)))
    times, is_cut_off = times_in(bag.path)
    assert np.diff(times).max() == pytest.approx(3, abs=0.05) and times[-1] > 6 and not is_cut_off
    recorded = RecordedRollout(bag.path, task.task, task.robot)
    assert recorded.log.takeovers == [pytest.approx((EPOCH + 1, EPOCH + 5), abs=1e-3)]


def test_it_stops_before_the_disk_is_full_and_still_has_a_report(task, tmp_path, monkeypatch):
    def filling():
        monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(10**6))
        yield from ()

    heard = rollout(task.robot)
    half = len(heard) // 2
    bag = record(tmp_path / "bag", task.robot, chain(heard[:half], filling(), heard[half:]))
    times, is_cut_off = times_in(bag.path)
    assert is_cut_off and 3 < times[-1] < 3.5 and "Free some space" in bag.failure
    assert "The recording ends before the task did." in report_bag(task, bag.path).read_text()
    with pytest.raises(SkillWeaveError, match="Free some space"):
        record(tmp_path / "next", task.robot, heard)


def test_its_report_needs_no_ros_and_finds_the_skills_that_it_names(
    task, tmp_path, bundled, skillweave
):
    identity = json.dumps({"skills": skill_digests(bundled)})
    bag = record(tmp_path / "bag", task.robot, rollout(task.robot, code="BAD_END"), identity)
    read = RecordedRollout(bag.path, task.task, task.robot).rollout()
    assert (read.seed, read.outcome.code, read.ended) == (7, Code.BAD_END, [*NAMES])
    skillweave("report", "nut", bag.path, "--data", tmp_path, PYTHONPATH="")
    page = (tmp_path / "bag.html").read_text()
    assert page.count('<path class="planned"') == 23 and '<path class="limit"' in page


def test_successful_trials_become_episodes_once_and_at_the_demonstrations_pace(task, capsys):
    series = Series.begin_or_resume(task, "day", ["bundled"], 3, "real", 0, True)
    for succeeded, code in ((True, "FINISHED"), (False, "FINISHED"), (True, "TIME_LIMIT")):
        series.add(trial := series.upcoming())
        record(series.bag_of(trial), task.robot, rollout(task.robot, 3, 0.5, code))
        for verdict in (True, True, succeeded):
            series.judge(verdict)
    assert adopt(task, series) == [task.folder.episode(name, 0) for name in NAMES]
    assert "Trial 3 is left out" in capsys.readouterr().err
    frames = [*read_frames(task.folder.episode("unscrew", 0), task.robot)]
    np.testing.assert_allclose(np.diff([frame.stamp for frame in frames]).mean(), 1 / 30, atol=1e-3)
    for frame in frames:
        then = 3 + 2 * (frame.stamp - EPOCH - 3)
        np.testing.assert_allclose(frame.joints, angles(task.robot, then), atol=1e-4)
    assert frames[-1].stamp - frames[0].stamp == pytest.approx(2.75 / 2, abs=0.05)
    task.folder.exclude(task.folder.episode("reach", 0), "")
    assert adopt(task, series) == []


def test_verdicts_teach_the_skill_to_object_to_an_ending_like_the_failed_ones(
    task, bundled, monkeypatch, capsys
):
    monkeypatch.setattr("skillweave_policy.training.verdicts.LEAST_SUCCESSES", 4)
    monkeypatch.setattr("skillweave_policy.training.verdicts.LEAST_FAILURES", 4)
    shutil.copytree(bundled, task.folder.policies)
    record_file = task.folder.policies / "reach/skill.json"  # its limits are for real pictures
    record_file.write_text(
        json.dumps(json.loads(record_file.read_text()) | {"least_end_sizes": {}})
    )
    series, bags = Series.begin_or_resume(task, "day", [], 8, "real", 0, True), {}
    for corner in (2, 9):
        heard = rollout(task.robot, 0.5, corner=corner)
        bags[corner] = record(task.folder.root / str(corner), task.robot, heard).path
        for _ in range(4):
            series.add(trial := series.upcoming())
            shutil.copytree(bags[corner], series.bag_of(trial))
            while series.unjudged(series.trials[-1]):
                series.judge(corner == 2)
    learn_from_verdicts(task)
    printed = capsys.readouterr().err
    assert "reach: the verdicts tell 4 of 4" in printed and "place: 4 good and 0 bad" in printed
    monitors = Panel.of(*load_skills(task.robot, task.task.subtasks[:1], task.folder.policies))
    good, bad = (next(frames_of(bag, task.task, task.robot)) for bag in bags.values())
    assert monitors.check_end(Moment(good, 0, good.joints, good.joints[None], 0)) is None
    objection = monitors.check_end(Moment(bad, 0, bad.joints, bad.joints[None], 0))
    assert objection.code == Code.BAD_END and "going most by the nut's" in objection.message
