"""The benchmark's own logic. Its timings are not tests."""

from skillweave.bench.rows import Row, as_json, as_table
from skillweave.bench.workload import run


def test_a_ratio_above_one_is_ahead_and_a_missed_target_is_marked():
    rows = [Row.of_cost(name, ours, 30, "ms", "", 2.5) for name, ours in (("a", 10), ("b", 15))]
    assert [row["ratio"] for row in as_json(rows, {})["rows"]] == [3, 2]
    missed = [line[0] for line in as_table(rows, {}).splitlines() if "MISSED" in line]
    assert missed == ["b"]


def test_a_commands_memory_is_its_own():
    ballast = b"x" * 300_000_000
    assert 0.005 < run("--help").gigabytes < len(ballast) / 2e9


def test_an_environment_without_lerobot_is_named(skillweave, tmp_path):
    arguments = ("--only", "plans", "--lerobot", "false", "--data", tmp_path)
    assert "lerobot==0.4.4" in skillweave("bench", *arguments, succeeds=False).stderr
    assert not list(tmp_path.iterdir())
