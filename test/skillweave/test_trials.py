"""A series of trials on the disk, and its table. test_real_backend.py leads one on the graph."""

import csv
import json
import shutil

import numpy as np
import pytest

from skillweave import SkillWeaveError, load_task
from skillweave.trials.ghost import save_ghost, with_ghost
from skillweave.trials.series import Series
from skillweave.trials.table import FORMATS, table_of

NASTY = '=1+1, "50%" \\input{x} & <b>é</b>\x1b[2J\nmore'


@pytest.fixture
def task(tmp_path, bundled, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=new_one").symlink_to(bundled)
    return load_task("nut", tmp_path)


def begin(task, placements=10, policies=("bundled", "=new_one"), name="day_1", backend="sim"):
    return Series.begin_or_resume(task, name, policies, placements, backend, 0, True)


def play(series, failing_at=lambda trial: None):
    while trial := series.upcoming():
        series.add(trial)
        while subtask := series.unjudged(series.trials[-1]):
            series.judge(subtask != failing_at(trial))


def test_each_placement_has_every_contender_in_an_order_that_cannot_be_guessed(task):
    play(one := begin(task, 40))
    play(other := begin(task, 40, name="day_2"))
    assert [t.placement for t in one.trials] == sorted([*range(40)] * 2)
    assert len({(t.placement, t.contender) for t in one.trials}) == 80
    assert {t.contender for t in one.trials[::2]} == {0, 1}
    assert [t.contender for t in one.trials] != [t.contender for t in other.trials]


def test_a_series_resumes_where_it_was_and_does_a_void_trial_again(task, tmp_path):
    series = begin(task)
    series.add(first := series.upcoming())
    series.judge(True)
    (tmp_path / "=new_one").unlink()
    resumed = begin(task, None, ())
    assert resumed.unjudged(resumed.trials[-1]) == "unscrew" and not resumed.counted
    resumed.amend(is_void=True)
    assert begin(task).upcoming() == first.model_copy(update={"number": 2})
    assert (resumed.skills / "1/place/weights.safetensors").exists()


@pytest.mark.parametrize(
    "change", [{"placements": 11}, {"policies": ["bundled"]}, {"backend": "emulated"}]
)
def test_a_series_does_not_change_on_the_way(task, change):
    begin(task)
    with pytest.raises(SkillWeaveError, match="Go on as they began"):
        begin(task, **change)


def test_policies_that_are_missing_leave_no_series_behind(task):
    with pytest.raises(SkillWeaveError, match="no folder"):
        begin(task, policies=["bundled", "typo"])
    assert not (task.folder.trials / "day_1").exists()


def test_the_table_counts_pairs_and_keeps_notes_as_text(task, skillweave):
    series = begin(task)
    series.add(series.upcoming())
    series.amend(is_void=True)
    # Both fail in the first two placements, and the second policy in six more.
    play(series, lambda t: "unscrew" if t.placement < (2, 8)[t.contender] else None)
    series.note(NASTY)
    shutil.rmtree(series.skills)
    printed = skillweave("trials", "nut", "day_1", "--format", "JSON", "--data", ".").stdout
    table = table_of(series)
    assert json.loads(printed) == table
    old, new = table["policies"]
    assert (old["successes"], old["interval"]) == (8, [0.49, 0.943])
    assert new["subtasks"] == {"reach": 10, "unscrew": 2, "place": 2}
    assert old["void"] + new["void"] == 1
    (pair,) = table["pairs"]
    assert (pair["only_first"], pair["only_second"], pair["p"]) == (6, 0, 2 / 2**6)

    text, latex = FORMATS["text"](table), FORMATS["latex"](table)
    assert "p = 0.031" in text and "\x1b" not in text and text.endswith("[2J more")
    assert (
        r'"50\%" \textbackslash{}input\{x\} \& \textless{}b' in latex and r"{=new\_one} &" in latex
    )
    rows = list(csv.DictReader(FORMATS["csv"](table).splitlines()))
    assert [(row["policies"], row["p"]) for row in rows] == [
        ("bundled", ""),
        ("'=new_one", "0.03125"),
    ]
    assert max(row["notes"] for row in rows).startswith('trial 21: =1+1, "50%"')


def test_a_series_without_a_trial_has_a_table_too(task):
    table = table_of(begin(task))
    assert "0 of 20 trials are done" in FORMATS["text"](table) and table["pairs"][0]["p"] == 1
    assert FORMATS["csv"](table).splitlines()[1] == "bundled,0,0,0,,,0,0,0,,"


def test_a_ghost_shows_half_through_the_view_of_its_own_camera(tmp_path):
    save_ghost(tmp_path / "0", {"wrist": np.full((8, 8, 3), (200, 0, 0), np.uint8)})
    view = np.full((16, 24, 3), (0, 0, 100), np.uint8)
    np.testing.assert_allclose(
        with_ghost(view, tmp_path / "0", "wrist")[5, 5], (100, 0, 50), atol=3
    )
    assert with_ghost(view, tmp_path / "0", "external") is view
