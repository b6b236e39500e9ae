"""A user's scene, as the manual shows it."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from skillweave_core.errors import SkillWeaveError
from skillweave_core.task import load_task_file
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin
from twin_play import show

MANUAL = (Path(__file__).parents[2] / "docs" / "twin.md").read_text(encoding="utf-8")
VARIANTS = """
class Scripted(BallScene):
    def demonstrate(self, subtask, start, rng):
        x, y, _ = self.data.body("ball").xpos
        for _ in range(40):
            yield start + np.arctan2(y, x) * np.eye(len(start))[0]

class Misnamed(BallScene):
    objects = ("ball", "bat")

class Unfinished(Scene):
    build = BallScene.build
"""


@pytest.fixture
def task_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    module, task = re.findall(r"```(?:python|yaml)\n(.*?)```", MANUAL, re.DOTALL)
    (tmp_path / "ball.py").write_text(f"import numpy as np\n{module}{VARIANTS}")

    def naming(scene):
        (tmp_path / "task.yaml").write_text(task.replace("ball:BallScene", scene))
        return tmp_path / "task.yaml"

    yield naming
    sys.modules.pop("ball", None)


def test_a_scene_beside_the_task_file_is_reset_demonstrated_and_judged(task_file, robot):
    task = load_task_file(task_file("ball:Scripted"))
    twin = Twin(robot, scene_for(task))
    twin.reset("point", np.random.default_rng(0))
    assert twin.data.body("ball").xpos[1] == np.random.default_rng(0).uniform(0.1, 0.2)
    assert not twin.scene.succeeded("point")
    show(twin, task.subtask("point"), seed=0)
    assert twin.scene.succeeded("point")


def test_scripted_collecting_needs_a_demonstrator(task_file, skillweave, tmp_path):
    arguments = task_file("ball:BallScene"), "--demonstrations=2", "--data", tmp_path
    error = skillweave("collect", *arguments, succeeds=False).stderr
    assert "BallScene has no scripted demonstrator for point" in error
    assert not list(tmp_path.rglob("*.mcap"))


@pytest.mark.parametrize(
    ("scene", "complaint"),
    [
        ("bolt", "one of .*nut.* module:Class"),
        ("bal:BallScene", "Cannot import bal:BallScene"),
        ("ball:Start", "not a scene"),
        ("ball:Unfinished", "methods: reset, succeeded"),
        ("ball:Misnamed", "'bat'.* no such body"),
    ],
)
def test_a_faulty_scene_is_explained(task_file, robot, scene, complaint):
    with pytest.raises(SkillWeaveError, match=complaint):
        Twin(robot, scene_for(load_task_file(task_file(scene))))
