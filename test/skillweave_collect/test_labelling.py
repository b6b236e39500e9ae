"""Masks by SAM, against the twin's true ones."""

import shutil

import cv2
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import pre_tokenizers

from skillweave.labelling import Labeller
from skillweave.project import Project
from skillweave_collect.labelling.doubts import Doubts
from skillweave_collect.labelling.episodes import store_masks
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.episode import read_frames
from skillweave_core.errors import SkillWeaveError
from skillweave_core.mask_record import Recipe
from skillweave_core.masks import EpisodeMasks
from skillweave_sim.recording import record_demonstration, true_masks


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, twin, cameras):
    root = tmp_path_factory.mktemp("labelling")
    (root / "task.yaml").write_text(
        "{name: mine, robot: xarm7_leap, scene: nut, "
        "subtasks: [{name: reach, modality: teleop, object: nut, prompt: an orange nut}]}"
    )
    project = Project.open(str(root / "task.yaml"), root)
    for index in range(2):
        path, rng = project.folder.episode("reach", index), np.random.default_rng(index)
        record_demonstration(twin, cameras, project.task.subtasks[0], rng, path)
        labelled = true_masks(twin, cameras, path, ["nut", "demonstrator"])
        store_masks(project, path, labelled, Recipe(segmenter="twin"))
    return project


@pytest.fixture
def mine(recorded, tmp_path):
    shutil.copytree(recorded.task_file.parent, tmp_path, dirs_exist_ok=True)
    return Project.open(str(tmp_path / "task.yaml"), tmp_path)


def masks(project, index, camera):
    episode = project.folder.episode("reach", index)
    stored = EpisodeMasks(project.folder.masks(episode))
    return np.array(
        [stored.at(camera, f.stamp, "nut") for f in read_frames(episode, project.robot)]
    )


def test_a_click_and_a_box_in_one_episode_label_another(recorded, mine):
    with pytest.raises(SkillWeaveError, match="no example of the nut in the external"):
        Labeller(mine, "sam2").run()
    prompts = []
    for camera in mine.robot.cameras:
        x, y, width, height = np.array(cv2.boundingRect(masks(recorded, 0, camera)[45])) / 128
        at = (x, y, x + width, y + height) if prompts else (x + width / 2, y + height / 2)
        prompts.append(
            Prompt(episode="reach/episode_00000", camera=camera, object="nut", seconds=1.5, at=at)
        )
    Prompts(prompts=prompts).save(mine.folder.prompts)
    first, second = mine.episodes()
    mine.folder.exclude(first, "It is only the example.")

    Labeller(mine, "sam2", stride=15).run()
    for camera in mine.robot.cameras:
        found, true = masks(mine, 1, camera) > 0, masks(recorded, 1, camera) > 0
        assert 0.6 < (found & true).sum() / (found | true).sum() < 1
    assert "reach/episode_00001.jpg" in mine.folder.contact_sheet.read_text()
    assert cv2.imread(str(mine.folder.masks(second).with_suffix(".jpg"))).shape == (240, 960, 3)

    assert Labeller(mine).due() == {}
    own = prompts[0].model_copy(update={"episode": "reach/episode_00001"})
    Prompts(prompts=(*prompts, own)).save(mine.folder.prompts)
    assert list(Labeller(mine).due()) == [second]


def save_tiny_sam3(folder):
    """The real classes with random weights, biased so that they always find something."""
    torch.manual_seed(0)
    small = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    backbone = {
        "model_type": "sam3_vit_model",
        "image_size": 56,
        "window_size": 2,
        "global_attn_indexes": [0],
    }
    config = transformers.Sam3Config(
        vision_config={
            "backbone_config": small | backbone | {"num_hidden_layers": 1},
            "fpn_hidden_size": 16,
        },
        text_config=small | {"num_hidden_layers": 1, "vocab_size": 600, "projection_dim": 16},
        geometry_encoder_config=small | {"num_layers": 1},
        detr_encoder_config=small | {"num_layers": 1},
        detr_decoder_config=small | {"num_layers": 1, "num_queries": 3},
        mask_decoder_config={"hidden_size": 16, "num_attention_heads": 2},
    )
    model = transformers.Sam3Model(config)
    for parameter in model.parameters():
        if parameter.ndim > 1:
            torch.nn.init.xavier_normal_(parameter)
    model.detr_decoder.presence_head.layer3.bias.data.fill_(9)
    model.save_pretrained(folder)
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    words = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({word: i for i, word in enumerate(words)}, merges=[])
    images = transformers.Sam3ImageProcessor(size={"height": 56, "width": 56})
    transformers.Sam3Processor(images, tokenizer).save_pretrained(folder)


def test_sam3_runs_through_the_real_classes(mine, tmp_path):
    save_tiny_sam3(tmp_path / "sam3")
    Labeller(mine, "sam3", str(tmp_path / "sam3")).run()
    found = masks(mine, 0, "wrist")
    assert found.shape[1:] == (128, 128) and 0 < (found > 0).mean() < 1
    assert Labeller(mine).due() == {}
    mine.task_file.write_text(mine.task_file.read_text().replace("an orange nut", "a hex nut"))
    assert len(Labeller(Project.open(str(mine.task_file), tmp_path)).due()) == 2
    with pytest.raises(SkillWeaveError, match=r"gated.*SAM 2\.1"):
        Labeller(mine, "sam3", str(tmp_path)).run()

    weights = load_file(path := tmp_path / "sam3/model.safetensors")
    save_file({k: v for k, v in weights.items() if "mask_decoder" not in k}, path)
    with pytest.raises(SkillWeaveError, match=r"lacks \d+ weights"):
        Labeller(mine, "sam3", str(tmp_path / "sam3"), stride=9).run()


@pytest.mark.parametrize(
    ("later", "doubt"),
    [
        (np.s_[11:21, 11:21], None),
        (np.s_[60:70, 60:70], "jumps across the wrist view at 0.1 s"),
        (np.s_[10:40, 10:40], "suddenly changes size"),
        (np.s_[:40, :40], None),
        (np.s_[:0], "found in only 50%"),
        (np.s_[:, :], "fills"),
    ],
)
def test_masks_that_behave_unlike_an_object_are_doubted(later, doubt):
    sequence, watch = np.zeros((6, 2, 100, 100), np.uint8), Doubts(["cup", "nut"], ["cup", "nut"])
    sequence[:, 0, 80:90, 80:90] = sequence[:3, 1, 10:20, 10:20] = 255
    for frame in sequence[3:]:
        frame[1][later] = 255
    for index, frame in enumerate(sequence):
        watch.add("wrist", 5 + index / 30, frame)
    doubts = watch.sentences()
    assert doubts[0].startswith("The nut") and doubt in doubts[0] if doubt else not doubts
