"""The benchmark's own logic. Its timings are not tests."""

import sys
from pathlib import Path

import numpy as np

from skillweave.bench.peer import find_side, lerobot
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
    assert "diffusion]==0.7.1" in skillweave("bench", *arguments, succeeds=False).stderr
    assert not list(tmp_path.iterdir())


def test_without_the_source_the_missing_file_is_named_before_any_work(skillweave, tmp_path):
    arguments = ("--only", "graph", "--only", "plans", "--lerobot", "false", "--data", tmp_path)
    result = skillweave("bench", *arguments, "--lerobot-side", tmp_path / "no.py", succeeds=False)
    assert "--lerobot-side SOURCE/benchmarks/lerobot_side.py" in result.stderr
    assert "Measuring" not in result.stderr


# LeRobot's side with its real loop and signatures. Each method only notes how it was called.
WITHOUT_LEROBOT = """
import inspect, re, runpy, sys
from unittest.mock import MagicMock
imported = r"(?m)^(?:from|import) ((?:lerobot|torch|safetensors)[^ \\n]*)"
for name in re.findall(imported, open(SIDE).read()):
    sys.modules[name] = MagicMock(**{"inference_mode.return_value": lambda method: method})
side = runpy.run_path(SIDE)
def noting(method):
    def call(*arguments):
        named = dict(list(inspect.signature(method).bind(*arguments).arguments.items())[1:])
        print(method.__name__, named, file=open(LOG, "a", buffering=1))
        return 1 if method.__name__ in ("train", "time_writing") else [1, 2]
    return call
for name, method in inspect.getmembers(side["LeRobot"], inspect.isfunction):
    setattr(side["LeRobot"], name, noting(method))
side["main"]()
"""


def test_each_request_reaches_its_method_on_lerobots_side(tmp_path):
    log, side = tmp_path / "log", tmp_path / "side.py"
    side.write_text(f"SIDE, LOG = {str(find_side(None))!r}, {str(log)!r}{WITHOUT_LEROBOT}")
    with lerobot(Path(sys.executable), side, tmp_path) as peer:
        peer.describe()
        assert peer.build({}, size=96, views=2, state=29, joints=23) == (1, 2)
        peer.time_plans(candidates=16, repeats=3)
        peer.open_data(Path("videos"), {"n": 1})
        peer.time_writing(Path("new"), {"a": Path("a.npy")}, 5, {})
        peer.train(seconds=9.0, batch=32, weights=Path("resnet"), bfloat16=False)
        peer.reset(7)
        peer.act({}, np.ones(1))
    assert log.read_text().splitlines() == [
        "describe {}",
        "build {'settings': {}, 'size': 96, 'views': 2, 'state': 29, 'joints': 23}",
        "time_plans {'candidates': 16, 'repeats': 3}",
        "open_data {'root': 'videos', 'settings': {'n': 1}}",
        "time_writing {'root': 'new', 'arrays': {'a': 'a.npy'}, 'episodes': 5, 'encoder': {}}",
        "train {'seconds': 9.0, 'batch': 32, 'weights': 'resnet', 'bfloat16': False}",
        "reset {'seed': 7}",
        "act {'images': {}, 'joints': [1.0]}",
    ]
