"""The nut task, through the whole pipeline with a preset that learns next to nothing."""

import json
import shutil

import pytest
from tensorboardX.proto.event_pb2 import Event

from paths import DATA
from skillweave.project import Project, find_config

TINY = DATA / "tiny.yaml"


def pipeline(skillweave, root):
    options = ("--demonstrations", 2, "--episodes", 1, "--preset", TINY, "--data", root)
    return skillweave("pipeline", root / "task.yaml", *options, "--json")


@pytest.fixture(scope="session")
def made(skillweave, tmp_path_factory):
    root = tmp_path_factory.mktemp("pipeline")
    text = find_config("tasks", "nut").read_text().replace("time_limit_s: 40", "time_limit_s: 22")
    (root / "task.yaml").write_text(text.replace("vision: mask", "vision: raw", 1))
    return root, json.loads(pipeline(skillweave, root).stdout)


@pytest.fixture
def copy(made, tmp_path):
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    return Project.open(str(tmp_path / "task.yaml"), tmp_path)


def curve(folder):
    """By step, the losses in these files of TFRecords: a length, a check, an event, a check."""
    data, points = b"".join(path.read_bytes() for path in sorted(folder.iterdir())), {}
    while data:
        size = int.from_bytes(data[:8], "little")
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        assert event.step not in points
        points[event.step] = event.summary.value[0].simple_value
    return points
