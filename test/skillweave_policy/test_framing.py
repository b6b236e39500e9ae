"""A camera that the robot file crops and turns."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundled import nut_agent, nut_env
from made_up_task import made_up_task, steps
from skillweave import write_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.framing import Framing
from skillweave_policy.skills import UNTRAINED_TIMING, load_skill
from skillweave_policy.training.dataset import DatasetSource, canvas_for


def test_the_crop_comes_before_a_clockwise_turn():
    picture = np.arange(8, dtype=np.uint8).reshape(2, 4)
    assert Framing(crop=(0.5, 0, 1, 1), rotate_deg="90").of(picture).tolist() == [[6, 2], [7, 3]]


@given(st.integers(1, 40), st.floats(0, 0.95), st.sampled_from([-90, 0, 90, 180, 270]))
def test_no_crop_of_any_picture_is_empty(size, edge, turn):
    framing = Framing(crop=(edge, 0, 1, 1 - edge), rotate_deg=turn)
    assert framing.of(np.ones((size, size, 3), np.uint8)).size >= 3


def test_training_reads_what_a_camera_so_placed_would_have_given(tmp_path):
    def columns(data):
        canvas = canvas_for(data.folder.episode("push", 0), data.robot, 32)
        source = DatasetSource(data.folder, "push", data.robot, ["block"], canvas, UNTRAINED_TIMING)
        found = source.load()
        return found.images[np.arange(8)], found.masks[np.arange(8)]

    whole, placed = made_up_task(tmp_path / "whole"), made_up_task(tmp_path / "placed")
    for _ in range(2):
        write_episode(whole, "push", made := steps(12))
        for step in made:
            for views in step["images"], step["masks"]["block"]:
                views["top"] = views["top"][11::-1, ::-1].copy()
        write_episode(placed, "push", made)
    columns(whole)  # whose cache must not be taken for the framed one's
    framing = {"top": Framing(crop=(0, 0, 1, 0.5), rotate_deg=180)}
    framed = replace(whole, robot=whole.robot.model_copy(update={"framing": framing}))
    np.testing.assert_equal(columns(framed), columns(placed))


def test_an_agent_sees_framed_pictures_and_a_skill_needs_the_framing_it_learnt(
    robot, task, bundled, monkeypatch
):
    turned = robot.model_copy(update={"framing": {"wrist": Framing(rotate_deg=180)}})
    with pytest.raises(SkillWeaveError, match="another framing of wrist"):
        load_skill(turned, task.subtasks[0], bundled / "reach")
    observation, _ = nut_env().reset(seed=0)
    upright, images = nut_agent().see(observation), dict(observation["images"])
    monkeypatch.setattr(nut_agent(), "_robot", turned)
    seen = nut_agent().see(
        {**observation, "images": images | {"wrist": images["wrist"][::-1, ::-1]}}
    )
    np.testing.assert_equal((seen.images, seen.masks), (upright.images, upright.masks))
