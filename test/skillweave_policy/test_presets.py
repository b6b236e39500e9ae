"""Presets that extend one another, and changes to single keys."""

import pytest

from skillweave.project import load_preset
from skillweave_core.errors import SkillWeaveError
from skillweave_policy.preset.files import parse_overrides


def test_a_preset_changes_only_the_keys_that_it_gives(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: CPU\ntraining: {whole_network: {batch: 7}}")
    (tmp_path / "own.yaml").write_text(
        "extends: base.yaml\ntraining: {augmentations: {blind: null}}"
    )
    own, expected = load_preset(str(tmp_path / "own.yaml")), load_preset("cpu").model_dump()
    expected["training"]["whole_network"]["batch"] = 7
    expected["training"]["augmentations"]["blind"] = None
    assert own.model_dump() == expected


def test_set_reads_values_as_yaml():
    given = ["training.whole_network.learning_rate=1e-4", "model.unet_channels=[8, 16]"]
    preset = load_preset("cpu", parse_overrides([*given, "optimiser.weight_decay = 0"]))
    assert preset.training.whole_network.model_dump() == {
        "steps": 500,
        "batch": 24,
        "learning_rate": 1e-4,
    }
    assert preset.model.unet_channels == (8, 16) and preset.optimiser.weight_decay == 0


@pytest.mark.parametrize(
    ("assignment", "remedy"),
    [
        ("image_size", "KEY=VALUE"),
        ("image_size=[", "as in YAML"),
        ("image_size=2027-02-30", "as in YAML"),
        ("image_size=50", "multiple of 32"),
        ("image_size.width=64", "image_size: "),
        ("training.augmentations.slide.metres=0", "did you mean slide_scene"),
    ],
)
def test_a_bad_change_is_named(assignment, remedy):
    with pytest.raises(SkillWeaveError, match=remedy):
        load_preset("cpu", parse_overrides([assignment]))


def test_a_preset_cannot_extend_itself(tmp_path):
    (tmp_path / "loop.yaml").write_text("extends: loop.yaml")
    with pytest.raises(SkillWeaveError, match="extends itself"):
        load_preset(str(tmp_path / "loop.yaml"))


def test_a_printed_preset_is_the_same_preset(skillweave, tmp_path):
    (tmp_path / "own.yaml").write_text(
        skillweave("preset", "paper", "--set", "image_size=96").stdout
    )
    assert load_preset(str(tmp_path / "own.yaml")) == load_preset("paper", {"image_size": 96})
