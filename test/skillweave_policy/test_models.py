import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skillweave.evaluation.rollout import Models, roll_out
from skillweave.project import load_preset
from skillweave_core.errors import SkillWeaveError
from skillweave_core.frames import resized
from skillweave_core.kinematics import Kinematics
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import assembled
from skillweave_policy.inputs import tool_features
from skillweave_policy.models.diffusion import Normaliser, PolicyNetwork
from skillweave_policy.models.export import example_inputs
from skillweave_policy.models.programs import programs_for
from skillweave_policy.models.vision import attention_loss, mask_geometry
from skillweave_policy.planning import PlanRequest
from skillweave_policy.policy import Policy
from skillweave_policy.storage import save_model
from skillweave_policy.training.augment import painted_outside, shifted
from skillweave_policy.training.mistakes import Motion, with_displaced_arm


def eager_engines(folder, card, threads):
    def engine(program):
        return lambda *arrays: [each.numpy() for each in program(*map(torch.tensor, arrays))]

    return [engine(program) for program in assembled(card, programs_for(card, folder))]


@pytest.fixture(scope="module")
def models(project, bundled):
    return Models(project, bundled)


@pytest.fixture
def asked(models, twin, cameras):
    twin.reset_for_rollout("unscrew", 0)
    frame = models.observe(twin, cameras)
    committed = np.tile(frame.commands, (4, 1))
    return PlanRequest(
        "unscrew", 0, frame.images, frame.masks["nut"], frame.joints, committed, 16, 0
    )


@given(st.integers(0, 2**31))
def test_normalising_is_undone_and_respects_its_floor(seed):
    samples = torch.randn(50, 3, generator=torch.manual_seed(seed)) * torch.tensor([5, 1, 0])
    normaliser = Normaliser(torch.full((3,), 0.05))
    normaliser.fit(samples)
    torch.testing.assert_close(normaliser.undo(normaliser(samples)), samples)
    torch.testing.assert_close(normaliser(samples).std(0), torch.tensor([1.0, 1.0, 0.0]))


def test_mask_geometry_locates_a_box_and_is_zero_for_an_empty_mask():
    masks = torch.zeros(1, 2, 64, 64)
    masks[0, 0, 8:24, 40:56] = 1
    box, empty = mask_geometry(masks)[0]
    side = 0.5 / 12**0.5
    assert box.tolist() == pytest.approx([1, 0.25, 0.5, -0.5, side, side], abs=1e-3)
    assert not empty.any()


def test_the_attention_loss_vanishes_only_at_the_normalised_mask():
    masks = torch.zeros(1, 1, 8, 8)
    masks[..., :4, :] = 1
    matching = torch.tensor([[[[0.5, 0.5], [1e-9, 1e-9]]]]).log()
    uniform = torch.full((1, 1, 2, 2), 0.25).log()
    assert attention_loss(matching, masks) == pytest.approx(0, abs=1e-6)
    assert attention_loss(uniform, masks) == pytest.approx(np.log(2))
    assert attention_loss(uniform, 0 * masks) == 0


@given(st.integers(0, 2**31))
def test_augmentation_keeps_the_object_under_its_mask(seed):
    torch.manual_seed(seed)
    masks = (torch.rand(4, 64, 64) > 0.7).float()
    painted = painted_outside(masks[..., None].repeat(1, 1, 1, 3) * 300, masks)
    images, moved = shifted(painted, masks)
    assert ((images[..., 0] == 300) == (moved == 1)).all()
    assert painted[masks == 0].any()


@given(st.integers(0, 2**31))
def test_a_displaced_arm_agrees_with_its_tool_pose_and_keeps_its_height(robot, seed):
    torch.manual_seed(seed)
    kinematics, home = Kinematics(robot), torch.tensor(robot.home[None])
    points = kinematics.outer_points(robot.home)
    tool = torch.tensor(tool_features(kinematics, robot.home)[None])
    moved = with_displaced_arm(
        Motion(tool, home, home.repeat(1, 4, 1), home.repeat(1, 60, 1)),
        torch.tensor(kinematics.jacobian(robot.home)[None]),
        torch.tensor(points[1:].mean(axis=0) - points[0])[None],
    )
    joints, recovered = moved.joints[0].numpy(), moved.chunk[0, -1].numpy()
    np.testing.assert_allclose(moved.tool[0], tool_features(kinematics, joints), atol=0.02)
    assert abs((kinematics.outer_points(joints) - points)[1:, 2].mean()) < 0.02
    np.testing.assert_allclose(tool_features(kinematics, recovered)[3:], tool[0, 3:], atol=0.02)


def test_the_paper_preset_saves_loads_and_plans(models, tmp_path):
    settings = load_preset("paper")
    changes = {name: getattr(settings, name) for name in ("image_size", "model", "timing")}
    card = models.policies["unscrew"].card.model_copy(update={**changes, "vision": "mask_paper"})
    save_model(tmp_path / "policy", card, PolicyNetwork(card))
    programs = observer, denoiser = programs_for(card, tmp_path / "policy")
    (plan,) = assembled(card, programs)
    chunks, _, _ = plan(*example_inputs(card, observer), example_inputs(card, denoiser)[0])
    assert chunks.shape == (2, settings.timing.chunk_ticks, 23) and chunks.isfinite().all()


def test_the_unet_is_the_same_in_training_and_in_use(models):
    torch.manual_seed(0)
    unet = PolicyNetwork(models.policies["reach"].card).unet
    inputs = torch.randn(3, 12, 23), torch.tensor([5, 50, 99]), torch.randn(3, 256)
    torch.testing.assert_close(unet.train()(*inputs), unet.eval()(*inputs))


def test_each_sampling_step_is_the_schedulers(models):
    torch.manual_seed(0)
    network = PolicyNetwork(models.policies["reach"].card).eval()
    noisy, condition = torch.randn(3, 12, 23), torch.randn(1, 256)
    for step, level in zip(network.schedule, network.scheduler.timesteps, strict=True):
        clean = network.unet(noisy, level[None], condition)
        expected = network.scheduler.step(clean, level, noisy).prev_sample
        noisy, _ = network.denoise(noisy, step, condition)
        torch.testing.assert_close(noisy, expected)


@pytest.mark.parametrize("name", ["reach", "unscrew", "place"])
@pytest.mark.parametrize("candidates", [1, 16])
def test_the_engine_plans_as_torch_does(bundled, robot, asked, monkeypatch, name, candidates):
    request = replace(asked, candidates=candidates)
    fast = Policy(bundled / name, robot, threads=3).plan(request)
    monkeypatch.setattr("skillweave_policy.policy.open_engines", eager_engines)
    eager = Policy(bundled / name, robot).plan(request)
    np.testing.assert_allclose(fast.chunks, eager.chunks, atol=1e-4)
    assert fast.remaining_s == pytest.approx(eager.remaining_s, abs=1e-4)
    np.testing.assert_allclose(
        *(plan.attention["wrist"] / 255 for plan in (fast, eager)), atol=0.005
    )


def test_the_engine_predicts_masks_as_torch_does(project, bundled, models, asked, monkeypatch):
    monkeypatch.setattr("skillweave_policy.mask_predictor.open_engines", eager_engines)
    eager = Models(project, bundled).masks(asked.images)["nut"]
    for camera, mask in models.masks(asked.images)["nut"].items():
        assert mask.any() and np.abs(mask.astype(int) - eager[camera]).max() <= 1


def test_predicted_masks_match_the_true_ones(models, twin, cameras):
    overlap = np.zeros(2)
    for seed in range(10):
        twin.reset_for_rollout("unscrew", seed)
        true = resized(cameras.masks(["nut"])["wrist"][0], 64) > 127
        predicted = models.observe(twin, cameras).masks["nut"]["wrist"] > 127
        overlap += (true & predicted).sum(), (true | predicted).sum()
    assert overlap[0] / overlap[1] > 0.9


def test_attention_falls_on_the_mask(models, asked):
    attention = models.plan(asked).attention["wrist"].astype(float)
    on_object = resized(asked.masks["wrist"], len(attention)) > 0
    assert on_object.mean() < 0.2 and attention[on_object].sum() > 0.8 * attention.sum()


def test_candidates_differ_but_all_join_the_committed_targets(models, asked):
    chunks = models.plan(asked).chunks
    np.testing.assert_array_equal(chunks, models.plan(asked).chunks)
    assert chunks[:, -1].std(axis=0).max() > 0.005
    assert np.abs(chunks[:, 0, :7] - asked.committed[-1, :7]).max() < 0.02


def test_an_empty_mask_still_gives_a_modest_plan(models, asked):
    blind = replace(asked, masks={camera: 0 * mask for camera, mask in asked.masks.items()})
    assert np.abs(models.plan(blind).chunks[..., :7] - asked.joints[:7]).max() < 0.3


def test_the_bundled_policies_do_the_task(models, twin, cameras, task):
    rollouts = [roll_out(twin, cameras, models, task.subtasks, True, seed) for seed in range(5)]
    assert sum(rollout.succeeded for rollout in rollouts) >= 3


def test_the_bundled_policies_are_small(bundled):
    assert sum(path.stat().st_size for path in bundled.glob("*/*")) < 25e6


def test_a_request_for_another_policy_is_refused(models, asked):
    with pytest.raises(SkillWeaveError, match="holds another policy"):
        models.plan(replace(asked, fingerprint="retrained"))


def test_a_policy_is_refused_by_name(bundled, robot, task, tmp_path):
    folder = shutil.copytree(bundled / "reach", tmp_path / "reach")
    with pytest.raises(SkillWeaveError, match="robot xarm7_leap, but the robot file has ur5"):
        Policy(folder, robot.model_copy(update={"name": "ur5"}))
    with pytest.raises(SkillWeaveError, match="object nut, but the task file has cup"):
        PolicyCard.load_for(task.subtasks[0].model_copy(update={"object": "cup"}), tmp_path, robot)

    text = (folder / "model.json").read_text()
    for old, new, cause in (
        ('"chunk_ticks":12', '"chunk_ticks":13', "a multiple of 2"),
        ('"unet_channels":[64,128]', '"unet_channels":[4096,4096]', "from another model"),
    ):
        (folder / "model.json").write_text(text.replace(old, new))
        with pytest.raises(SkillWeaveError, match=cause):
            PolicyCard.load(folder, robot)
    (folder / "model.json").write_text(text)

    for weights in (b"damaged", (bundled / "mask-predictor/weights.safetensors").read_bytes()):
        (folder / "weights.safetensors").write_bytes(weights)
        with pytest.raises(SkillWeaveError, match=r"weights\.safetensors is missing, damaged"):
            Policy(folder, robot)
    (folder / "model.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(SkillWeaveError, match="newer format"):
        Policy(folder, robot)


@pytest.mark.parametrize("steps", [1, 29, 100])
def test_the_sampler_takes_as_many_steps_as_asked(bundled, robot, steps):
    card = PolicyCard.load(bundled / "reach", robot)
    model = card.model.model_copy(update={"sampling_steps": steps})
    levels = PolicyNetwork(card.model_copy(update={"model": model})).schedule[:, 0]
    assert len(levels) == steps and levels[0] == 99 and levels.min() >= 0
